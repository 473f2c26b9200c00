//! The user's records, and which of them are chosen. Every view gets this from the context.

use std::rc::Rc;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::character::{BUILT_IN, Character};
use twofold_core::conversation::Conversation;
use twofold_core::index::Index;
use twofold_core::lab::Experiment;
use twofold_core::memory::{self, Memory};
use twofold_core::profile::{self, Profile, Revision, Traces};
use twofold_core::settings::Preferences;
use twofold_core::stage::{Run, SavedScenario};

use crate::storage::{Archive, Collection, Contents, Storage};

#[derive(Clone, Copy)]
pub struct Workspace {
    pub storage: Storage,
    /// The user's own; see [`Workspace::map_characters`].
    pub characters: Collection<Character>,
    pub assets: Archive,
    pub profiles: Collection<Profile>,
    pub conversations: Collection<Conversation>,
    pub experiments: Collection<Experiment>,
    pub scenarios: Collection<SavedScenario>,
    pub runs: Collection<Run>,
    stored_preferences: Collection<Preferences>,
    pub preferences: Memo<Preferences>,
    pub character: Memo<Character>,
    pub profile: Memo<Profile>,
    /// Always one of the chosen profile's.
    pub conversation: Memo<Conversation>,
    /// Those of the chosen profile.
    pub memories: Memo<Vec<Memory>>,
    pub index: StoredValue<Rc<Index>, LocalStorage>,
}

impl Workspace {
    pub fn new(storage: Storage, contents: &Contents) -> Self {
        let characters = Collection::<Character>::new(storage, contents);
        let profiles = Collection::<Profile>::new(storage, contents);
        let conversations = Collection::<Conversation>::new(storage, contents);
        let stored_preferences = Collection::<Preferences>::new(storage, contents);

        let defaults = Preferences::default();
        // Two first visits at once each store their own. Every tab then settles on the same one.
        let preferences = Memo::new(move |_| {
            stored_preferences.items.with(|all| all.iter().min_by_key(|stored| &stored.id).unwrap_or(&defaults).clone())
        });
        let profile = Memo::new(move |_| {
            let find = |id: &Id| profiles.get(id).or_else(|| Profile::built_in(id));
            let (chosen, first) = (preferences.with(|preferences| preferences.profile.clone()), &profile::BUILT_IN[0]);
            find(&chosen).or_else(|| find(&first.id)).unwrap_or_else(|| first.clone())
        });
        let character = Memo::new(move |_| {
            let id = preferences.with(|preferences| preferences.character.clone());
            find_character(characters, &profile.read(), &id).unwrap_or_else(|| BUILT_IN[0].clone())
        });
        let conversation = Memo::new(move |_| {
            let (id, profile) = (
                preferences.with(|preferences| preferences.conversation.clone()),
                profile.with(|profile| profile.id.clone()),
            );
            match conversations.get(&id) {
                Some(conversation) if conversation.profile == profile => conversation,
                Some(_) => Conversation::new(Id::of(&(id, &profile)), profile),
                None => Conversation::new(id, profile),
            }
        });
        let memories = Memo::new(move |_| memory::collect(&conversations.items.read(), &profile.read()));
        let index = StoredValue::new_local(Rc::default());
        Self {
            storage,
            characters,
            assets: Archive::new(storage),
            profiles,
            conversations,
            experiments: Collection::new(storage, contents),
            scenarios: Collection::new(storage, contents),
            runs: Collection::new(storage, contents),
            stored_preferences,
            preferences,
            character,
            profile,
            conversation,
            memories,
            index,
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn prefer(self, change: impl Fn(&mut Preferences) + 'static) {
        self.stored_preferences.change(&self.preferences.get_untracked(), change);
    }

    /// The user's own by name, then the built-in ones. One that was made from another profile is not there.
    pub fn map_characters<R>(self, map: impl FnMut(&Character) -> R) -> Vec<R> {
        let (stored, profile) = (self.characters.items.read(), self.profile.read());
        listed(&stored, &profile).into_iter().map(map).collect()
    }

    pub fn find_character(self, id: &Id) -> Option<Character> {
        find_character(self.characters, &self.profile.read(), id)
    }

    pub fn delete_character(self, id: &Id) {
        self.characters.delete(id);
        self.assets.delete(id);
    }

    fn characters_of(self, profile: &Id) -> Vec<Character> {
        self.characters
            .items
            .read_untracked()
            .iter()
            .filter(|character| character.profile.as_ref() == Some(profile))
            .cloned()
            .collect()
    }

    pub fn choose_character(self, id: Id) {
        self.prefer(move |preferences| preferences.character = id.clone());
    }

    /// The user's own, then the examples and the guest. An example is stored only once it is changed.
    pub fn all_profiles(self) -> Vec<Profile> {
        let mut all = self.profiles.items.get();
        let unstored: Vec<_> = profile::BUILT_IN
            .iter()
            .filter(|built_in| all.iter().all(|profile| profile.id != built_in.id))
            .cloned()
            .collect();
        all.extend(unstored);
        let chosen = self.profile.get();
        all.extend(all.iter().all(|profile| profile.id != chosen.id).then_some(chosen));
        all.sort_by_key(|profile| (profile.is_guest(), profile.is_example, profile.name.to_lowercase()));
        all
    }

    /// Also shows that profile's latest conversation. A guest who leaves takes everything along.
    pub fn choose_profile(self, id: Id) {
        if id.as_str() != profile::GUEST {
            self.discard_profile(&profile::GUEST.into());
        }
        let conversation =
            untrack(|| self.conversations_of(&id)).into_iter().next().map_or_else(Id::random, |latest| latest.id);
        self.prefer(move |preferences| {
            (preferences.profile, preferences.conversation) = (id.clone(), conversation.clone())
        });
    }

    /// What was begun under one profile must not go on under another.
    pub fn on_profile_change(self, end: impl Fn() + 'static) {
        let profile = Memo::new(move |_| self.profile.read().id.clone());
        Effect::watch(move || profile.get(), move |_, _, _| end(), false);
    }

    pub fn change_profile(self, change: impl Fn(&mut Profile) + 'static) {
        self.profiles.change(&self.profile.get_untracked(), change);
    }

    /// Removes a fact, adds one, or both, and silences all traces of the old one.
    pub fn revise(self, old: Option<&Id>, new: Option<profile::Fact>) -> Revision {
        let revision = self.profile.read_untracked().revision(&self.conversations.items.read_untracked(), old, new);
        let made = revision.clone();
        self.change_profile(move |profile| profile.revise(&made));
        self.revise_characters(&revision.old, &revision.new);
        revision
    }

    pub fn undo(self, revision: Revision) {
        self.revise_characters(&revision.new, &revision.old);
        self.change_profile(move |profile| profile.undo(&revision));
    }

    fn revise_characters(self, old: &Option<profile::Fact>, new: &Option<profile::Fact>) {
        let Some(old) = old else { return };
        for character in self.characters_of(&self.profile.read_untracked().id) {
            let (old, new) = (old.clone(), new.clone());
            self.characters.change(&character, move |character| character.revise(&old, new.as_ref()));
        }
    }

    pub fn erase(self, traces: &Traces) {
        let own = untrack(|| self.conversations_of(&self.profile.read().id));
        for conversation in own.iter().filter(|conversation| traces.touch(conversation)) {
            let traces = traces.clone();
            self.conversations.change(conversation, move |conversation| traces.erase(conversation));
        }
    }

    pub fn delete_profile(self, id: &Id) {
        self.discard_profile(id);
        self.choose_profile(profile::BUILT_IN[0].id.clone());
    }

    pub fn discard_profile(self, id: &Id) {
        self.conversations.delete_where(|conversation| conversation.profile == *id);
        self.characters_of(id).iter().for_each(|character| self.delete_character(&character.id));
        self.experiments.delete_where(|experiment| experiment.profile == *id);
        self.runs.delete_where(|run| run.profile == *id);
        self.profiles.delete(id);
    }

    /// The latest first.
    pub fn conversations_of(self, profile: &Id) -> Vec<Conversation> {
        let mut own: Vec<_> = self
            .conversations
            .items
            .with(|all| all.iter().filter(|conversation| conversation.profile == *profile).cloned().collect());
        own.sort_by_key(|conversation| std::cmp::Reverse(conversation.last_active()));
        own
    }

    pub fn delete_conversation(self, id: &Id) {
        if self.conversation.read_untracked().id == *id {
            self.show_conversation(Id::random());
        }
        self.conversations.delete(id);
    }

    pub fn show_conversation(self, id: Id) {
        self.prefer(move |preferences| preferences.conversation = id.clone());
    }
}

fn is_offered(character: &Character, profile: &Profile) -> bool {
    character.profile.as_ref().is_none_or(|owner| *owner == profile.id)
}

fn find_character(stored: Collection<Character>, profile: &Profile, id: &Id) -> Option<Character> {
    stored.get(id).filter(|own| is_offered(own, profile)).or_else(|| Character::built_in(id.as_str()).cloned())
}

fn listed<'a>(stored: &'a [Character], profile: &Profile) -> Vec<&'a Character> {
    let mut own: Vec<_> = stored.iter().filter(|own| is_offered(own, profile)).collect();
    own.sort_by_cached_key(|character| character.name.to_lowercase());
    own.into_iter().chain(&*BUILT_IN).collect()
}
