//! The user's records, and which of them are chosen. Every view gets this from the context.

use std::rc::Rc;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::record::Stored;
use twofold_core::domain::character::{BUILT_IN, Character};
use twofold_core::domain::conversation::Conversation;
use twofold_core::domain::library;
use twofold_core::domain::maker::Maker;
use twofold_core::domain::preferences::Preferences;
use twofold_core::domain::profile::{self, Profile};
use twofold_core::domain::story::Lorebook;
use twofold_core::keeping::{Holds, Keeper, Records, Undo};
use twofold_core::lab::Experiment;
use twofold_core::lab::workbench::Sheet;
use twofold_core::lesson::{SavedLesson, Work};
use twofold_core::personalize::index::Index;
use twofold_core::personalize::memory::Memory;
use twofold_core::personalize::memory_index::MemoryIndex;
use twofold_core::stage::{Run, SavedScenario};

use crate::choices::Choices;
use crate::route::Route;
use crate::storage::{Archive, Collection, Contents, Storage};
use crate::undo::Undos;

#[derive(Clone, Copy)]
pub struct Workspace {
    pub storage: Storage,
    /// The user's own; see [`Workspace::map_characters`].
    pub characters: Collection<Character>,
    pub assets: Archive,
    pub lorebooks: Collection<Lorebook>,
    pub profiles: Collection<Profile>,
    pub conversations: Collection<Conversation>,
    pub experiments: Collection<Experiment>,
    pub scenarios: Collection<SavedScenario>,
    pub runs: Collection<Run>,
    pub sheets: Collection<Sheet>,
    pub lessons: Collection<SavedLesson>,
    pub answers: Collection<Work>,
    choices: Choices,
    pub preferences: Memo<Preferences>,
    /// With its own lorebooks and the conversation's.
    pub character: Memo<Character>,
    pub profile: Memo<Profile>,
    /// A view that reads it is drawn afresh for each person.
    pub profile_id: Memo<Id>,
    /// The same, but in a class the one that was chosen before it.
    pub own_profile: Memo<Id>,
    /// Always one of the chosen profile's.
    pub conversation: Memo<Conversation>,
    /// Of the chosen profile, like the memories.
    pub memory_index: Memo<MemoryIndex>,
    pub memories: Memo<Vec<Memory>>,
    pub index: StoredValue<Rc<Index>, LocalStorage>,
    pub undos: Undos,
}

macro_rules! holds {
    ($($collection:ident: $kind:ty),*) => {$(
        impl Holds<$kind> for Workspace {
            fn look<R>(&self, look: impl FnOnce(&[$kind]) -> R) -> R {
                look(&self.$collection.items.read_untracked())
            }

            fn change(&self, record: &$kind, change: impl Fn(&mut $kind) + 'static) {
                self.$collection.change(record, change);
            }

            fn delete(&self, id: &Id) {
                self.$collection.delete(id);
            }
        }
    )*};
}

holds!(profiles: Profile, conversations: Conversation, characters: Character, experiments: Experiment, scenarios: SavedScenario, runs: Run, sheets: Sheet, lessons: SavedLesson, answers: Work);

impl Records for Workspace {
    fn delete_files(&self, character: &Id) -> Undo {
        self.assets.delete(character)
    }
}

impl Workspace {
    pub fn new(storage: Storage, contents: &Contents, route: Memo<Route>) -> Self {
        let characters = Collection::<Character>::new(storage, contents);
        let profiles = Collection::<Profile>::new(storage, contents);
        let conversations = Collection::<Conversation>::new(storage, contents);
        let choices = Choices::new(storage, contents);

        let preferences = choices.shown;
        let profile = Memo::new(move |_| library::profile(&profiles.items.read(), &preferences.read().profile));
        let profile_id = Memo::new(move |_| profile.read().id.clone());
        let conversation = Memo::new(move |_| {
            library::conversation(&conversations.items.read(), &profile_id.read(), &preferences.read().conversation)
        });
        let lorebooks = Collection::<Lorebook>::new(storage, contents);
        let more_lore = Memo::new(move |_| conversation.read().story.lorebooks.clone());
        let character = Memo::new(move |_| {
            let stored = characters.items.read();
            let chosen = library::character(&stored, &profile_id.read(), &preferences.read().character);
            let chosen = chosen.unwrap_or(&BUILT_IN[0]).clone().following(&profiles.items.read());
            chosen.with_lore(&lorebooks.items.read(), &more_lore.read())
        });
        let memory_index = Memo::new_owning(move |earlier: Option<MemoryIndex>| {
            let (is_first, mut index) = (earlier.is_none(), earlier.unwrap_or_default());
            let has_changed =
                index.update(&conversations.items.read(), &profile_id.read(), |id| conversations.version(id));
            (index, is_first || has_changed)
        });
        let workspace = Self {
            storage,
            characters,
            assets: Archive::new(storage),
            lorebooks,
            profiles,
            conversations,
            experiments: Collection::new(storage, contents),
            scenarios: Collection::new(storage, contents),
            runs: Collection::new(storage, contents),
            sheets: Collection::new(storage, contents),
            lessons: Collection::new(storage, contents),
            answers: Collection::new(storage, contents),
            choices,
            preferences,
            character,
            profile,
            profile_id,
            own_profile: Memo::new(move |_| {
                library::profile(&profiles.items.read(), preferences.read().own_profile(&profile_id.read())).id
            }),
            conversation,
            memory_index,
            memories: Memo::new(move |_| memory_index.read().memories(&profile.read())),
            index: StoredValue::new_local(Rc::default()),
            undos: Undos::new(profile_id, route),
        };
        // However a guest or a class is left, in this tab or another, it takes everything along.
        workspace.on_profile_change(move |left| {
            if !profile::is_kept(left) {
                Keeper::new(workspace).delete_profile(left);
                workspace.answers.exchange(|work| work.profile.as_str() == profile::CLASS, Vec::new());
                lorebooks.exchange(|own| own.is_guests, Vec::new());
                workspace.undos.drop_those_of(left);
            }
        });
        // A guest's lessons and answers outlast the class, so that they can be handed in.
        let leave = move |new: &Id, old: Option<&Id>, _| {
            if old != Some(new) {
                workspace.lessons.exchange(|lesson| !lesson.is_kept(), Vec::new());
                workspace.answers.exchange(|work| !work.is_kept(), Vec::new());
            }
        };
        Effect::watch(move || workspace.own_profile.get(), leave, false);
        workspace
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn prefer(self, change: impl Fn(&mut Preferences) + 'static) {
        self.choices.change(Rc::new(change));
    }

    /// Without a guest's.
    pub fn stored_preferences(self) -> Preferences {
        self.choices.stored.get_untracked()
    }

    /// Offers to undo what `act` does. `deed` says what that is, and `detail` to what.
    pub fn undoably<R>(self, deed: &str, detail: &str, act: impl FnOnce(&mut Keeper<Self>) -> R) -> R {
        let mut keeper = Keeper::new(self);
        let result = act(&mut keeper);
        self.undos.offer(deed, detail, keeper.into_undo());
        result
    }

    /// Those that the chosen profile is offered, each with its label.
    pub fn map_characters<R>(self, mut map: impl FnMut(&Character, &str) -> R) -> Vec<R> {
        let stored = self.characters.items.read();
        let offered = library::characters(&stored, &self.profile_id.read());
        offered.iter().zip(library::labels(&offered)).map(|(character, label)| map(character, &label)).collect()
    }

    pub fn find_character(self, id: &Id) -> Option<Character> {
        let found = library::character(&self.characters.items.read(), &self.profile_id.read(), id).cloned();
        found.map(|character| character.following(&self.profiles.items.read()))
    }

    /// As the model is to be given it, with its lorebooks.
    pub fn find_to_play(self, id: &Id) -> Option<Character> {
        Some(self.find_character(id)?.with_lore(&self.lorebooks.items.read(), &[]))
    }

    /// What deleting a character, a profile or a scenario does to the user's lessons. Empty if none names it.
    pub fn lessons_that_need(self, id: &Id) -> String {
        let lessons = self.lessons.items.read();
        let titles: Vec<_> = lessons.iter().filter(|lesson| lesson.names(id)).map(SavedLesson::title).collect();
        match titles.join("”, “") {
            titles if titles.is_empty() => titles,
            titles => format!(" Without it, the lesson “{titles}” cannot run until it is edited."),
        }
    }

    pub fn choose_character(self, id: Id) {
        self.prefer(move |preferences| preferences.character = id.clone());
    }

    pub fn all_profiles(self) -> Vec<Profile> {
        library::profiles(&self.profiles.items.read(), &self.profile.read())
    }

    /// Those that can stand in a pane or a column beside the chosen one, which comes first.
    pub fn testable_profiles(self) -> Vec<Profile> {
        library::testable_profiles(&self.profiles.items.read(), &self.profile.read())
    }

    pub fn maker(self) -> Maker {
        self.preferences.read_untracked().maker(&self.profile_id.read_untracked())
    }

    /// A class has its own profile, and is offered no other.
    pub fn is_in_class(self) -> bool {
        self.profile_id.read().as_str() == profile::CLASS
    }

    /// Also shows that profile's latest conversation.
    pub fn choose_profile(self, id: Id) {
        let latest = library::conversations(&self.conversations.items.read_untracked(), &id)
            .first()
            .map(|latest| latest.id.clone());
        let conversation = latest.unwrap_or_else(Id::random);
        self.prefer(move |preferences| {
            (preferences.profile, preferences.conversation) = (id.clone(), conversation.clone())
        });
    }

    /// What was begun under one profile must not go on under another. `end` gets the one that was left.
    pub fn on_profile_change(self, end: impl Fn(&Id) + 'static) {
        let changed = move |new: &Id, old: Option<&Id>, _| old.filter(|old| *old != new).into_iter().for_each(&end);
        Effect::watch(move || self.profile_id.get(), changed, false);
    }

    pub fn change_profile(self, change: impl Fn(&mut Profile) + 'static) {
        self.profiles.change(&self.profile.get_untracked(), change);
    }

    /// Stores the memories' new vectors, once the index has them, in place of those that another embedder made.
    pub fn remake_vectors(self) {
        let (index, profile) = (self.index.get_value(), self.profile_id.get_untracked());
        let is_stale = |conversation: &&Conversation| {
            let mut gists = conversation.turns.iter().filter_map(|turn| turn.gist.as_ref());
            conversation.profile == profile && gists.any(|gist| index.remade(gist).is_some())
        };
        let stale: Vec<_> = self.conversations.items.read_untracked().iter().filter(is_stale).cloned().collect();
        for conversation in stale {
            let index = Rc::clone(&index);
            self.conversations.change(&conversation, move |stored| stored.remake_vectors(|gist| index.remade(gist)));
        }
    }

    /// With the character that spoke last in it, if the library still has that.
    pub fn show_conversation(self, id: Id) {
        let character = untrack(|| Some(self.find_character(self.conversations.get(&id)?.character()?)?.id));
        self.prefer(move |preferences| {
            preferences.conversation = id.clone();
            preferences.character = character.clone().unwrap_or(preferences.character.clone());
        });
    }
}
