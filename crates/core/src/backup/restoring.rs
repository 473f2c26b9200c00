//! What restoring a backup changes, and where the user has a choice.

use std::collections::{HashMap, HashSet};

use super::Backup;
use crate::base::Id;
use crate::base::record::Stored;
use crate::domain::conversation::Aside;
use crate::domain::preferences::Preferences;
use crate::domain::profile::{Fact, MOST_FACTS, Origin, Profile};
use crate::personalize::rewording::Rewording;

/// Something that the backup has otherwise than this browser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// What taking the backup's side does.
    pub text: String,
    pub is_taken: bool,
    matter: Matter,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Matter {
    /// A profile, and a fact of the backup's that it lacks.
    Fact(Id, Id),
    /// A profile, and a fact of the backup's that it has pinned, switched or corrected otherwise.
    Switches(Id, Id),
    /// A profile's name, style and ways of learning.
    Manner(Id),
    Settings,
}

impl Backup {
    pub fn is_unused(&self) -> bool {
        self.characters.is_empty() && self.profiles.is_empty() && self.conversations.is_empty()
    }

    /// Each with the choice that keeps all that was done here.
    pub fn differences(&self, present: &Self) -> Vec<Difference> {
        let (mut differences, known) = (Vec::new(), by_id(&present.profiles));
        for (other, own) in self.profiles.iter().filter_map(|other| Some((other, *known.get(&other.id)?))) {
            let mut add = |text: String, is_taken, matter| {
                differences.push(Difference { text: format!("{}: {text}", own.label()), is_taken, matter })
            };
            let twins = twins(own);
            for fact in &other.facts {
                let (ids, text) = ((own.id.clone(), fact.id.clone()), &fact.text);
                match twins.get(&fact.gist()) {
                    None if was_removed(own, fact) => add(
                        format!("bring back “{text}”, which you deleted or replaced"),
                        false,
                        Matter::Fact(ids.0, ids.1),
                    ),
                    None => add(format!("add “{text}”"), true, Matter::Fact(ids.0, ids.1)),
                    Some(&place) => {
                        if let Some(change) = switches(&own.facts[place], fact) {
                            add(format!("{change} “{text}”"), false, Matter::Switches(ids.0, ids.1));
                        }
                    }
                }
            }
            if manner(own) != manner(other) {
                add("take the backup's name, style and ways of learning".into(), false, Matter::Manner(own.id.clone()));
            }
        }
        let is_unused = present.is_unused();
        let differs = |other: &&Preferences| {
            other.settings.is_valid()
                && (is_unused || present.preferences.as_ref().is_some_and(|own| own.options() != other.options()))
        };
        differences.extend(self.preferences.as_ref().filter(differs).map(|_| Difference {
            text: "Take the backup's settings, panes and base prompt".into(),
            is_taken: is_unused,
            matter: Matter::Settings,
        }));
        differences
    }

    /// The records to write so that `present` holds this backup too. Restoring twice changes nothing.
    pub fn changes_to(self, present: &Self) -> Self {
        let differences = self.differences(present);
        self.changes_as_chosen(present, &differences)
    }

    /// [`Backup::changes_to`], with the user's choices among [`Backup::differences`].
    pub fn changes_as_chosen(mut self, present: &Self, differences: &[Difference]) -> Self {
        let taken: HashSet<_> = differences.iter().filter(|own| own.is_taken).map(|own| &own.matter).collect();
        for own in &present.profiles {
            self.forget_as(own, present, &taken);
        }
        self.set_apart(present);
        let characters = merge(self.characters, &present.characters, |_, _| {});
        self.assets.retain(|assets| characters.iter().any(|character| character.id == assets.id));
        Self {
            characters,
            assets: self.assets,
            profiles: merge(self.profiles, &present.profiles, |own, other| merge_profiles(own, other, &taken)),
            conversations: merge(self.conversations, &present.conversations, |own, other| own.take_in(&other)),
            experiments: merge(self.experiments, &present.experiments, |own, other| {
                if own.report.is_none() && other.report.is_some() {
                    *own = other;
                }
            }),
            scenarios: merge(self.scenarios, &present.scenarios, |_, _| {}),
            runs: merge(self.runs, &present.runs, |_, _| {}),
            lorebooks: merge(self.lorebooks, &present.lorebooks, |_, _| {}),
            sheets: merge(self.sheets, &present.sheets, |_, _| {}),
            lessons: merge(self.lessons, &present.lessons, |_, _| {}),
            answers: merge(self.answers, &present.answers, |own, other| own.take_in(&other)),
            preferences: self.preferences.filter(|_| taken.contains(&Matter::Settings)).map(|other| {
                // Whoever is using this browser stays where they are.
                let mut own =
                    present.preferences.clone().filter(|_| !present.is_unused()).unwrap_or_else(|| other.clone());
                (own.settings, own.panes, own.base_prompt) = (other.settings, other.panes, other.base_prompt);
                own
            }),
            unreadable: self.unreadable,
        }
    }

    /// Gives up in this backup what `own` has given up since, so that it cannot come back by the side door.
    fn forget_as(&mut self, own: &Profile, present: &Self, taken: &HashSet<&Matter>) {
        let (mut traces, twins) = (own.withdrawn.clone(), twins(own));
        for other in self.profiles.iter_mut().filter(|other| other.id == own.id) {
            let is_left_out = |fact: &&Fact| {
                !twins.contains_key(&fact.gist()) && !taken.contains(&Matter::Fact(own.id.clone(), fact.id.clone()))
            };
            // One that was still waiting then may have been accepted and deleted since.
            other.facts.extend(
                other.suggestions.drain(..).map(|waiting| waiting.fact).filter(|fact| own.removed.contains(&fact.id)),
            );
            for fact in other.facts.clone().iter().filter(is_left_out).filter(|fact| was_removed(own, fact)) {
                let found = other.revision(&self.conversations, Some(&fact.id), None).traces;
                traces.extend(&found);
                let rewording = Rewording::new(own, fact, None);
                self.characters
                    .iter_mut()
                    .filter(|its| its.is_made_from(&own.id))
                    .for_each(|its| rewording.character(its));
                let conversations = self.conversations.iter_mut().filter(|its| its.profile == own.id);
                conversations.flat_map(|its| its.openings.values_mut()).for_each(|opening| rewording.opening(opening));
                self.runs.iter_mut().filter(|its| its.profile == own.id).for_each(|its| its.reword(&rewording));
                self.experiments.iter_mut().filter(|its| its.profile == own.id).for_each(|its| its.reword(&rewording));
                let is_its = |aside: &Aside| aside.seat.profile == own.id;
                self.conversations.iter_mut().for_each(|its| its.drop_asides(is_its));
                self.sheets.iter_mut().for_each(|its| its.forget(&own.id, Some(&rewording)));
            }
            other.drop_what_came_of(&traces.turns);
        }
        // What was given up but kept here stays in its place, so that the two trees fit together.
        let kept = present.conversations.iter().filter(|its| its.profile == own.id).flat_map(|its| &its.turns);
        kept.for_each(|turn| _ = traces.turns.remove(turn.origin()));
        self.conversations.iter_mut().filter(|its| its.profile == own.id).for_each(|its| traces.erase(its));
    }

    /// Gives new ids to the records that differ from the present ones and cannot be joined with them, so that both stay.
    fn set_apart(&mut self, present: &Self) {
        let (characters, scenarios, runs) =
            (by_id(&present.characters), by_id(&present.scenarios), by_id(&present.runs));
        for character in
            self.characters.iter_mut().filter(|other| characters.get(&other.id).is_some_and(|own| own != other))
        {
            let id = Id::of(character);
            self.assets.iter_mut().filter(|assets| assets.id == character.id).for_each(|assets| assets.id = id.clone());
            (character.id, character.name) = (id, format!("{} (from a backup)", character.name));
        }
        for scenario in
            self.scenarios.iter_mut().filter(|other| scenarios.get(&other.id).is_some_and(|own| own != other))
        {
            scenario.id = Id::of(scenario);
        }
        let lorebooks = by_id(&present.lorebooks);
        for lorebook in
            self.lorebooks.iter_mut().filter(|other| lorebooks.get(&other.id).is_some_and(|own| own != other))
        {
            lorebook.id = Id::of(lorebook);
        }
        let lessons = by_id(&present.lessons);
        for lesson in self.lessons.iter_mut().filter(|other| lessons.get(&other.id).is_some_and(|own| own != other)) {
            lesson.id = Id::of(lesson);
        }
        // Two runs that went different ways from one start are both kept.
        for run in self
            .runs
            .iter_mut()
            .filter(|other| runs.get(&other.id).is_some_and(|own| !own.lines.starts_with(&other.lines)))
        {
            run.id = Id::of(run);
        }
    }
}

fn by_id<T: Stored>(records: &[T]) -> HashMap<&Id, &T> {
    records.iter().map(|record| (record.id(), record)).collect()
}

/// The place of each fact, by [`Fact::gist`].
fn twins(profile: &Profile) -> HashMap<String, usize> {
    profile.facts.iter().map(Fact::gist).zip(0..).collect()
}

/// Of a fact that `own` lacks. The first release kept no list of what it removed, but left other signs.
fn was_removed(own: &Profile, fact: &Fact) -> bool {
    own.removed.contains(&fact.id)
        || fact.origin == Origin::Example
        || matches!(&fact.origin, Origin::Said { turn, .. } if own.withdrawn.turns.contains(turn))
}

/// Such as “pin and switch off”.
fn switches(own: &Fact, other: &Fact) -> Option<String> {
    let changes = [
        (own.is_pinned != other.is_pinned, if other.is_pinned { "pin" } else { "unpin" }),
        (own.is_off != other.is_off, if other.is_off { "switch off" } else { "switch on" }),
        (own.rules_out != other.rules_out, "change what is ruled out by"),
    ];
    let changes: Vec<_> = changes.into_iter().filter_map(|(differs, change)| differs.then_some(change)).collect();
    (!changes.is_empty()).then(|| changes.join(" and "))
}

fn manner(profile: &Profile) -> impl PartialEq {
    (&profile.name, profile.style, profile.saves_automatically, profile.recalls_memories)
}

/// Those of `records` that are new, and those of `present` that `combine` changes.
fn merge<T: Stored>(records: Vec<T>, present: &[T], combine: impl Fn(&mut T, T)) -> Vec<T> {
    let present = by_id(present);
    let change = |record: T| {
        let Some(&own) = present.get(record.id()) else { return Some(record) };
        let mut merged = own.clone();
        combine(&mut merged, record);
        (merged != *own).then_some(merged)
    };
    records.into_iter().filter_map(change).collect()
}

fn merge_profiles(own: &mut Profile, other: Profile, taken: &HashSet<&Matter>) {
    let twins = twins(own);
    for fact in other.facts {
        let (profile, id) = (own.id.clone(), fact.id.clone());
        match twins.get(&fact.gist()) {
            Some(&place) if taken.contains(&Matter::Switches(profile.clone(), id.clone())) => {
                let twin = &mut own.facts[place];
                (twin.is_pinned, twin.is_off, twin.rules_out) = (fact.is_pinned, fact.is_off, fact.rules_out);
            }
            None if taken.contains(&Matter::Fact(profile, id.clone())) && own.facts.len() < MOST_FACTS => {
                own.removed.remove(&id);
                // The fact may be from a time when the profile was a real person's.
                own.is_invented &= other.is_invented;
                own.facts.push(fact);
            }
            _ => {}
        }
    }
    if taken.contains(&Matter::Manner(own.id.clone())) {
        (own.name, own.style) = (other.name, other.style);
        (own.saves_automatically, own.recalls_memories) = (other.saves_automatically, other.recalls_memories);
    }
    let roles: Vec<_> =
        other.roles.into_iter().filter(|role| own.roles.iter().all(|known| known.id != role.id)).collect();
    own.roles.extend(roles);
    let removed: Vec<_> = other.removed.into_iter().filter(|id| own.fact(id).is_none()).collect();
    own.removed.extend(removed);
    own.withdraw(&other.withdrawn);
    for (memory, amendment) in other.amendments.into_iter().filter(|(memory, _)| !own.withdrawn.turns.contains(memory))
    {
        own.amendments.entry(memory).or_insert(amendment);
    }
}
