//! The user's records, and which of them are chosen. Every view gets this from the context.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::character::{BUILT_IN, Character};
use twofold_core::conversation::Conversation;
use twofold_core::profile::{self, Profile};
use twofold_core::settings::Preferences;

use crate::storage::{Collection, Contents, Storage};

#[derive(Clone, Copy)]
pub struct Workspace {
    pub storage: Storage,
    /// The user's own; see [`Workspace::all_characters`].
    pub characters: Collection<Character>,
    pub profiles: Collection<Profile>,
    pub conversations: Collection<Conversation>,
    stored_preferences: Collection<Preferences>,
    pub preferences: Memo<Preferences>,
    pub character: Memo<Character>,
    pub profile: Memo<Profile>,
    /// Always one of the chosen profile's.
    pub conversation: Memo<Conversation>,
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
        let character = Memo::new(move |_| {
            let id = preferences.with(|preferences| preferences.character.clone());
            characters.get(&id).unwrap_or_else(|| Character::built_in(id.as_str()).unwrap_or(&BUILT_IN[0]).clone())
        });
        let profile = Memo::new(move |_| {
            let chosen = preferences.with(|preferences| preferences.profile.clone()).and_then(|id| profiles.get(&id));
            chosen.or_else(|| profiles.get(&profile::example().id)).unwrap_or_else(profile::example)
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
        Self {
            storage,
            characters,
            profiles,
            conversations,
            stored_preferences,
            preferences,
            character,
            profile,
            conversation,
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn prefer(self, change: impl Fn(&mut Preferences) + 'static) {
        self.stored_preferences.change(&self.preferences.get_untracked(), change);
    }

    /// The built-in ones, then the user's own by name.
    pub fn all_characters(self) -> Vec<Character> {
        let mut own = self.characters.items.get();
        own.sort_by_key(|character| character.name.to_lowercase());
        BUILT_IN.iter().cloned().chain(own).collect()
    }

    pub fn choose_character(self, id: Id) {
        self.prefer(move |preferences| preferences.character = id.clone());
    }

    /// The example is there even before it is first changed, and so stored.
    pub fn all_profiles(self) -> Vec<Profile> {
        let mut all = self.profiles.items.get();
        let example = profile::example();
        all.extend(all.iter().all(|profile| profile.id != example.id).then_some(example));
        all.sort_by_key(|profile| (profile.is_example, profile.name.to_lowercase()));
        all
    }

    /// Also shows that profile's latest conversation.
    pub fn choose_profile(self, id: Id) {
        let conversation =
            untrack(|| self.conversations_of(&id)).into_iter().next().map_or_else(Id::random, |latest| latest.id);
        self.prefer(move |preferences| {
            (preferences.profile, preferences.conversation) = (Some(id.clone()), conversation.clone())
        });
    }

    pub fn change_profile(self, change: impl Fn(&mut Profile) + 'static) {
        self.profiles.change(&self.profile.get_untracked(), change);
    }

    pub fn delete_profile(self, id: &Id) {
        untrack(|| self.conversations_of(id))
            .iter()
            .for_each(|conversation| self.conversations.delete(&conversation.id));
        self.profiles.delete(id);
        self.choose_profile(profile::example().id);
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

    pub fn show_conversation(self, id: Id) {
        self.prefer(move |preferences| preferences.conversation = id.clone());
    }
}
