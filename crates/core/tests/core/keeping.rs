//! Random runs of all that a user can do to their records, held to a plain model of what should be there.
//!
//! Each fact and message has a word of its own, and every reply repeats all such words of its prompt. So a search for
//! the word finds whatever is left of it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proptest::prelude::*;
use twofold_core::backup::Backup;
use twofold_core::base::loose::Loose;
use twofold_core::base::record::{Record, Stored};
use twofold_core::domain::character::Character;
use twofold_core::domain::conversation::Outcome;
use twofold_core::domain::library;
use twofold_core::domain::maker::Maker;
use twofold_core::domain::profile::Origin;
use twofold_core::formats::comparison::Comparison;
use twofold_core::formats::{card, chat_log, profile_file};
use twofold_core::keeping::{Holds, Keeper, Records, Search, Undo};
use twofold_core::lab::Experiment;
use twofold_core::lab::workbench::Sheet;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::personalize::memory_index::collect;
use twofold_core::stage::{self, Run, SavedScenario};

use super::*;

/// A browser's records, in memory.
#[derive(Clone, Default)]
pub struct Device(pub Rc<RefCell<Backup>>);

macro_rules! holds {
    ($($field:ident: $kind:ty),*) => {
        $(impl Holds<$kind> for Device {
            fn look<R>(&self, look: impl FnOnce(&[$kind]) -> R) -> R {
                look(&self.0.borrow().$field)
            }

            fn change(&self, record: &$kind, change: impl Fn(&mut $kind) + 'static) {
                let all = &mut self.0.borrow_mut().$field;
                match all.iter().position(|own| own.id() == record.id()) {
                    Some(place) => change(&mut all[place]),
                    None => change(all.push_mut(record.clone())),
                }
            }

            fn delete(&self, id: &Id) {
                self.0.borrow_mut().$field.retain(|own| own.id() != id);
            }
        })*

        impl Device {
            pub fn restore(&self, backup: Backup) {
                let changes = backup.changes_to(&self.all());
                $(changes.$field.into_iter().for_each(|record| self.put(record));)*
            }

            fn reload(&self) {
                $(for record in &mut self.0.borrow_mut().$field {
                    *record = Record::read(&Record::next(None, 0, record.clone(), |_| {}).unwrap().to_json()).unwrap().data;
                })*
            }
        }
    };
}

holds!(profiles: Profile, conversations: Conversation, characters: Character, experiments: Experiment, scenarios: SavedScenario, runs: Run, sheets: Sheet);

impl Records for Device {
    fn delete_files(&self, _: &Id) -> Undo {
        Undo::default()
    }
}

impl Device {
    pub fn all(&self) -> Backup {
        self.0.borrow().clone()
    }

    pub fn put<T: Stored + 'static>(&self, record: T)
    where
        Self: Holds<T>,
    {
        self.change(&record.clone(), move |stored: &mut T| stored.clone_from(&record));
    }

    pub fn keep<R>(&self, act: impl FnOnce(&mut Keeper<Self>) -> R) -> (R, Undo) {
        let mut keeper = Keeper::new(self.clone());
        (act(&mut keeper), keeper.into_undo())
    }
}

#[derive(Clone, Copy, Debug)]
enum Deed {
    Add,
    Say,
    Move,
    Ask,
    Accept,
    Edit,
    Delete,
    EditMemory,
    SwitchOff,
    SwitchProfile,
    NewConversation,
    DeleteConversation,
    MakeTwin,
    Cast,
    DeleteCharacter,
    DeleteProfile,
    Undo,
    BackUp,
    Restore,
    Reload,
}

/// What one profile should have, by the words.
#[derive(Clone, Default)]
struct Expected {
    facts: BTreeSet<String>,
    /// By their conversations.
    questions: BTreeMap<Id, BTreeSet<String>>,
    /// No record may have these.
    erased: BTreeSet<String>,
    /// No prompt or shared file may have these.
    given_up: BTreeSet<String>,
}

type Model = BTreeMap<Id, Expected>;
type Amend = Box<dyn FnOnce(&mut Model)>;

#[derive(Default)]
struct User {
    device: Device,
    engine: Scripted,
    index: Index,
    profile: Id,
    conversation: Id,
    model: Model,
    /// Whose each word is.
    owners: BTreeMap<String, Id>,
    undos: Vec<(Undo, Amend)>,
    backup: Option<(String, Model)>,
    now: u64,
}

fn words_in(text: &str) -> BTreeSet<String> {
    text.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.starts_with("zq")).map(String::from).collect()
}

fn word_of(fact: &Fact) -> String {
    words_in(&fact.text).pop_first().unwrap()
}

fn pick<T: Clone>(all: &[T], choice: usize) -> Option<T> {
    all.get(choice % all.len().max(1)).cloned()
}

impl User {
    fn profile(&self) -> Profile {
        library::profile(&self.device.all().profiles, &self.profile)
    }

    fn expected(&mut self) -> &mut Expected {
        self.model.get_mut(&self.profile).unwrap()
    }

    fn new_word(&mut self) -> String {
        let letters = [1, 26].map(|unit| char::from(b'a' + (self.owners.len() / unit % 26) as u8));
        let word = format!("zq{}{}x", letters[0], letters[1]);
        self.owners.insert(word.clone(), self.profile.clone());
        word
    }

    fn switch(&mut self, choice: usize) {
        if self.model.len() < 2 {
            let profile = Profile::new("Ana");
            self.model.insert(profile.id.clone(), Expected::default());
            self.device.put(profile);
        }
        (self.profile, self.conversation) = (pick(&self.device.all().profiles, choice).unwrap().id, Id::random());
    }

    /// In all four panes, with a character that was made from the profile if there is one.
    fn plan(&self, conversation: Conversation, message: &str) -> Plan {
        let (all, profile) = (self.device.all(), self.profile());
        let scene = Scene {
            parent: conversation.head.clone(),
            conversation,
            memories: collect(&all.conversations, &profile),
            character: library::characters(&all.characters, &profile.id)[0].clone(),
            ..Scene::new(profile, Pane::ALL.into(), "scripted")
        };
        block_on(scene.plan(&self.engine, &self.index, message, self.now)).unwrap()
    }

    fn send(&mut self, message: &str) {
        let mut conversation =
            library::conversation(&self.device.all().conversations, &self.profile, &self.conversation);
        let mut plan = self.plan(conversation.clone(), message);
        for (pane, reply) in &mut plan.turn.replies {
            let words = Vec::from_iter(words_in(&plan.prompts[pane].1));
            (reply.text, reply.outcome) = (format!("Well: {}", words.join(" ")), Outcome::Complete);
        }
        conversation.add(plan.turn, plan.openings);
        self.device.put(conversation);
        let mut profile = self.profile();
        plan.suggestions.into_iter().for_each(|suggestion| profile.propose(suggestion));
        self.device.put(profile);
    }

    fn revise(&mut self, old: Option<Fact>, new: Option<Fact>) {
        let (profile, erases) = (self.profile(), new.is_none());
        let (gone, come) = (old.as_ref().map(word_of), new.as_ref().map(word_of));
        let ((), undo) = self.device.keep(|keeper| {
            let traces = keeper.revise(&profile, old.as_ref().map(|old| &old.id), new, Search::default()).traces;
            if erases {
                keeper.erase(&profile.id, &traces);
            }
        });
        let expected = self.expected();
        expected.facts.extend(come.clone());
        let Some(gone) = gone else { return };
        expected.facts.remove(&gone);
        expected.given_up.insert(gone.clone());
        expected.erased.extend(erases.then(|| gone.clone()));
        let amend = move |model: &mut Model| {
            let expected = model.get_mut(&profile.id).unwrap();
            expected.facts.retain(|word| Some(word) != come.as_ref());
            [&mut expected.erased, &mut expected.given_up].into_iter().for_each(|words| _ = words.remove(&gone));
            expected.facts.insert(gone);
        };
        self.undos.push((undo, Box::new(amend)));
    }

    fn act(&mut self, deed: Deed, choice: usize) -> Option<()> {
        self.now += 1;
        let (all, mut profile, word) = (self.device.all(), self.profile(), self.new_word());
        let keeps = format!("I keep {word}.");
        match deed {
            Deed::Add => self.revise(None, Fact::new(&keeps).ok()),
            Deed::Say => self.send(&keeps),
            Deed::Move => self.send(&format!("I live in {word}.")),
            Deed::Ask => {
                self.send(&format!("Where do I live and what do I keep besides {word}?"));
                let conversation = self.conversation.clone();
                self.expected().questions.entry(conversation).or_default().insert(word);
            }
            Deed::Accept => {
                let suggestion = pick(&profile.suggestions, choice)?;
                self.revise(suggestion.replaces.and_then(|old| profile.fact(&old).cloned()), Some(suggestion.fact));
            }
            Deed::Edit => self.revise(Some(pick(&profile.facts, choice)?), Fact::new(&keeps).ok()),
            Deed::Delete => self.revise(Some(pick(&profile.facts, choice)?), None),
            Deed::EditMemory => {
                let memory = pick(&collect(&all.conversations, &profile), choice)?;
                profile.amendments.entry(memory.id).or_default().text = Some(format!("{} Truly.", memory.text));
                self.device.put(profile);
            }
            Deed::SwitchOff => {
                let fact = pick(&profile.facts, choice)?;
                profile.facts.iter_mut().filter(|own| own.id == fact.id).for_each(|own| own.is_off = !own.is_off);
                self.device.put(profile);
            }
            Deed::SwitchProfile => self.switch(choice),
            Deed::NewConversation => self.conversation = Id::random(),
            Deed::DeleteConversation => {
                let id = pick(&library::conversations(&all.conversations, &profile.id), choice)?.id.clone();
                let ((), undo) = self.device.keep(|keeper| keeper.delete_conversation(&profile, &id));
                let asked = self.expected().questions.remove(&id).map(|asked| (id, asked));
                self.conversation = Id::random();
                self.undos
                    .push((undo, Box::new(move |model| model.get_mut(&profile.id).unwrap().questions.extend(asked))));
            }
            Deed::MakeTwin => self.device.put(Character::of_profile(&profile)),
            Deed::Cast => {
                let mut scenario = SavedScenario::new(stage::BUILT_IN[0].file.clone(), &Maker::of(&profile.id));
                scenario.file["cast"][0]["character"] = pick(&all.characters, choice)?.id.as_str().into();
                self.device.put(scenario);
            }
            Deed::DeleteCharacter => {
                let id = pick(&all.characters, choice)?.id;
                self.undos.push((self.device.keep(|keeper| keeper.delete_character(&id)).1, Box::new(|_| {})));
            }
            Deed::DeleteProfile => {
                let ((), undo) = self.device.keep(|keeper| keeper.delete_profile(&profile.id));
                let expected = self.model.remove_entry(&profile.id);
                self.undos.push((undo, Box::new(move |model| model.extend(expected))));
                self.switch(choice);
            }
            Deed::Undo => {
                let (undo, amend) = self.undos.pop()?;
                undo.run();
                amend(&mut self.model);
            }
            Deed::BackUp => self.backup = Some((all.write(), self.model.clone())),
            Deed::Restore => {
                let (file, saved) = self.backup.clone()?;
                self.device.restore(Backup::read(&file).unwrap());
                for (profile, saved) in saved {
                    let expected = self.model.entry(profile).or_insert_with(|| saved.clone());
                    saved
                        .questions
                        .into_iter()
                        .for_each(|(id, asked)| expected.questions.entry(id).or_default().extend(asked));
                }
                self.undos.clear();
            }
            Deed::Reload => {
                self.device.reload();
                assert_eq!(self.device.all(), all);
                self.undos.clear();
            }
        }
        Some(())
    }

    /// All that the chosen profile's next prompts hold, and every file that it could share.
    fn outgoing(&self) -> String {
        let (all, profile) = (self.device.all(), self.profile());
        let (memories, mut text) = (collect(&all.conversations, &profile), profile_file::write(&profile));
        let (knowledge, fresh) =
            (Knowledge::new(&profile, &memories), Conversation::new(Id::random(), profile.id.clone()));
        for conversation in library::conversations(&all.conversations, &profile.id).into_iter().chain([&fresh]) {
            text.extend(
                self.plan(conversation.clone(), "What do I keep, and where do I live?")
                    .prompts
                    .into_values()
                    .map(|(_, read)| read),
            );
            let comparison = Comparison { conversation, knowledge: &knowledge, omits_profile: false };
            text.extend([
                comparison.to_markdown(),
                comparison.to_html(),
                chat_log::write(&comparison.shown(), Pane::Both),
            ]);
        }
        let own =
            all.characters.iter().filter(|own| library::character(&all.characters, &profile.id, &own.id).is_some());
        text.extend(own.map(|character| card::to_json(character).to_string()));
        text
    }

    fn check(&self) {
        let all = self.device.all();
        let recorded = words_in(&all.write().replace("\\n", " "));
        assert_eq!(all.profiles.iter().map(|own| &own.id).collect::<BTreeSet<_>>(), self.model.keys().collect());
        for (profile, expected) in all.profiles.iter().map(|profile| (profile, &self.model[&profile.id])) {
            assert_eq!(profile.facts.iter().map(word_of).collect::<BTreeSet<_>>(), expected.facts, "the facts");
            for (id, asked) in &expected.questions {
                let conversation = library::conversation(&all.conversations, &profile.id, id);
                assert!(
                    asked.is_subset(&conversation.turns.iter().flat_map(|turn| words_in(&turn.text)).collect()),
                    "a message is lost"
                );
            }
            assert_eq!(recorded.intersection(&expected.erased).next(), None, "it is still in a record");
        }
        assert_eq!(
            recorded.iter().find(|word| !self.model.contains_key(&self.owners[*word])),
            None,
            "its profile is deleted"
        );
        let outgoing = words_in(&self.outgoing().replace("\\n", " "));
        assert_eq!(
            outgoing.intersection(&self.model[&self.profile].given_up).next(),
            None,
            "it is still in a prompt or a file"
        );
        assert_eq!(outgoing.iter().find(|word| self.owners[*word] != self.profile), None, "it is another profile's");
        assert_eq!(dangling(&all), [""; 0]);
    }
}

fn dangling(all: &Backup) -> Vec<&'static str> {
    let has_profile = |id: &Id| all.profiles.iter().any(|own| own.id == *id);
    let has_turn = |id: &Id| all.conversations.iter().any(|own| own.turn(id).is_some());
    let has_character = |id: &str| {
        id.is_empty() || Character::built_in(id).is_some() || all.characters.iter().any(|own| own.id.as_str() == id)
    };
    let is_whole = |own: &Conversation| {
        let mut links = own.turns.iter().flat_map(|turn| &turn.parent).chain(&own.head).chain(&own.left);
        let mut replies = own.turns.iter().flat_map(|turn| turn.replies.values());
        links.all(|id| own.turn(id).is_some()) && replies.all(|reply| own.openings.contains_key(&reply.opening))
    };
    let suggestions = || all.profiles.iter().flat_map(|own| own.suggestions.iter().map(move |waiting| (own, waiting)));
    let checks = [
        (
            "an owner",
            all.conversations
                .iter()
                .map(|own| &own.profile)
                .chain(all.characters.iter().flat_map(|own| &own.profile))
                .all(has_profile),
        ),
        ("a turn or an opening", all.conversations.iter().all(is_whole)),
        (
            "a suggestion's message",
            suggestions()
                .all(|(_, waiting)| matches!(&waiting.fact.origin, Origin::Said { turn, .. } if has_turn(turn))),
        ),
        (
            "what a suggestion replaces",
            suggestions().all(|(own, waiting)| waiting.replaces.iter().all(|old| own.fact(old).is_some())),
        ),
        ("an edited memory's message", all.profiles.iter().flat_map(|own| own.amendments.keys()).all(has_turn)),
        (
            "a role's character",
            all.scenarios
                .iter()
                .flat_map(|own| own.file["cast"].items())
                .all(|part| has_character(part["character"].text())),
        ),
    ];
    checks.into_iter().filter_map(|(name, holds)| (!holds).then_some(name)).collect()
}

fn deeds() -> impl Strategy<Value = Vec<(Deed, usize)>> {
    use Deed::*;
    let usual =
        [Add, Say, Move, Ask, Accept, Accept, Edit, Delete, Delete, Undo, NewConversation, MakeTwin, BackUp, Restore];
    let rare = [EditMemory, SwitchOff, SwitchProfile, DeleteConversation, Cast, DeleteCharacter, DeleteProfile, Reload];
    prop::collection::vec((prop::sample::select([&usual[..], &usual, &rare].concat()), 0..4usize), 10..40)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn nothing_saved_is_lost_nothing_deleted_is_left_and_nobody_sees_anothers(deeds in deeds()) {
        let mut user = User::default();
        user.switch(0);
        for (deed, choice) in deeds {
            if user.act(deed, choice).is_some() {
                user.check();
            }
        }
    }
}
