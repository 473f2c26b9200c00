//! Deletes a record with all that belongs to it, and leaves nothing that points to it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Holds, Keeper, Records, find};
use crate::backup::Deletion;
use crate::base::Id;
use crate::base::loose::Loose;
use crate::base::merge::three_way;
use crate::domain::character::Character;
use crate::domain::conversation::Conversation;
use crate::domain::profile::Profile;
use crate::lab::workbench::Sheet;
use crate::lab::{Experiment, Instrument};
use crate::personalize::memory_index::collect;
use crate::stage::{Run, SavedScenario, recast};

impl<R: Records> Keeper<R> {
    /// An example goes back to how it shipped.
    pub fn delete_profile(&mut self, id: &Id) {
        let deletion = self.records.look(|all: &[Character]| Deletion::of_profiles([id.clone()].into(), all));
        self.delete_where(|record: &Conversation| deletion.takes(record));
        self.delete_where(|record: &Experiment| deletion.takes(record));
        self.delete_where(|record: &Run| deletion.takes(record));
        self.delete_where(|record: &Sheet| deletion.takes(record));
        let gone = id.clone();
        self.change_where(
            |own: &Conversation| own.seats(id),
            move |own| own.drop_asides(|aside| aside.seat.profile == gone),
        );
        let gone = id.clone();
        self.change_where(|sheet: &Sheet| sheet.draws_on(id), move |sheet| sheet.forget(&gone, None));
        self.delete_where(|record: &SavedScenario| deletion.takes(record));
        deletion.assets().for_each(|character| drop(self.delete_character(character)));

        let (records, deleted) = (self.records.clone(), find::<Profile>(&self.records, id));
        Holds::<Profile>::delete(&records, id);
        if let Some(deleted) = deleted {
            // An example may have been changed anew by then.
            let base = Profile::built_in(id).unwrap_or_else(|| deleted.clone());
            let put_back =
                move |stored: &mut Profile, base: &Profile| *stored = three_way(base, &deleted, stored).value;
            self.undo.0.push(Box::new(move || {
                records.change(&base.clone(), move |stored: &mut Profile| put_back(stored, &base))
            }));
        }
    }

    /// Returns the titles of the scenarios and instruments that had cast it. Conversations and runs stay, since each
    /// holds the character as it was.
    pub fn delete_character(&mut self, id: &Id) -> Vec<String> {
        let is_cast =
            |own: &SavedScenario| own.file["cast"].items().iter().any(|part| part["character"] == id.as_str());
        let scenarios = self.all(is_cast).into_iter().map(|own| own.file["title"].text().to_owned());
        let instruments = self
            .all(|own: &Experiment| own.casts(id))
            .into_iter()
            .map(|own| own.instrument().map_or("Workbench", Instrument::title).into());
        let titles: BTreeSet<_> = scenarios.chain(instruments).collect();

        let (cast, measured) = (id.clone(), id.clone());
        self.change_where(is_cast, move |own| recast(&mut own.file, cast.as_str(), &Id::default()));
        self.change_where(|own: &Experiment| own.casts(id), move |own| own.release(&measured));
        let member = id.clone();
        self.change_where(
            |own: &Conversation| own.story.cast.iter().any(|member| member.id == *id),
            move |own| own.story.cast.retain(|own| own.id != member),
        );
        self.delete_where(|own: &Character| own.id == *id);
        self.undo.0.extend(self.records.delete_files(id).0);
        titles.into_iter().collect()
    }

    pub fn delete_scenario(&mut self, id: &Id) {
        self.delete_where(|run: &Run| run.source == *id);
        self.delete_where(|scenario: &SavedScenario| scenario.id == *id);
    }

    /// `profile` is its owner. A memory that another conversation holds too lives on there, as it was amended and used.
    pub fn delete_conversation(&mut self, profile: &Profile, id: &Id) {
        let Some(conversation) = find::<Conversation>(&self.records, id) else { return };
        let gone: BTreeSet<_> = conversation.turns.iter().map(|turn| turn.origin().clone()).collect();
        let memories = self.records.look(|all: &[Conversation]| collect(all, profile)).into_iter();
        let heirs = memories
            .filter(|memory| gone.contains(&memory.id))
            .filter_map(|memory| Some((memory.id, memory.turns.into_iter().find(|turn| !gone.contains(turn))?)));
        let heirs: Rc<BTreeMap<Id, Id>> = Rc::new(heirs.collect());

        self.delete_where(|own: &Conversation| own.id == *id);
        let renamed = Rc::clone(&heirs);
        self.change_where(
            |own: &Conversation| own.profile == profile.id && !heirs.is_empty(),
            move |own| own.rename_uses(&renamed),
        );
        self.change(profile, move |profile: &mut Profile| {
            for (old, heir) in heirs.iter() {
                let amendment = profile.amendments.remove(old);
                profile.amendments.extend(amendment.map(|amendment| (heir.clone(), amendment)));
            }
            profile.drop_what_came_of(&gone);
        });
    }
}
