//! What the page remembers between visits.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::Id;
use crate::base::record::Stored;
use crate::domain::maker::Maker;
use crate::domain::pane::Pane;
use crate::domain::settings::{BASE_PROMPT, Options, Settings};
use crate::domain::{character, profile};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preferences {
    pub id: Id,
    pub settings: Settings,
    /// The system prompt of `plain` and `profile`.
    pub base_prompt: String,
    pub panes: BTreeSet<Pane>,
    pub character: Id,
    pub profile: Id,
    /// The conversation that is showing. It is not stored until it has a turn.
    pub conversation: Id,
    /// The model to load on the next visit.
    pub model: Option<Id>,
    /// The user's own options, while those of a link or a lesson stand in for them.
    #[serde(default)]
    pub set_aside: Option<Options>,
    /// The turn and pane of the reply whose lens is open.
    #[serde(default)]
    pub lens: Option<(Id, Pane)>,
    #[serde(default)]
    pub class: Option<Class>,
    /// Whether the multilingual embedder is loaded with the model.
    #[serde(default)]
    pub is_multilingual: bool,
    /// Whether replies show how far they are in character.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shows_readings: bool,
}

/// A lesson or a presentation that is going on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// The lesson, and the place of its step.
    pub step: Option<(Id, usize)>,
    pub is_presenting: bool,
    /// The profile, conversation and character to go back to.
    own: [Id; 3],
}

impl Preferences {
    pub fn options(&self) -> Options {
        Options { settings: self.settings, panes: self.panes.clone(), base_prompt: self.base_prompt.clone() }
    }

    /// `profile` is the one that shows. In a class, this is the one that did before.
    pub fn own_profile<'a>(&'a self, profile: &'a Id) -> &'a Id {
        self.class.as_ref().map_or(profile, |class| &class.own[0])
    }

    /// `profile` is the one that shows.
    pub fn maker(&self, profile: &Id) -> Maker {
        Maker { profile: profile.clone(), ..Maker::of(self.own_profile(profile)) }
    }

    /// These stored preferences as a tab shows them, given what that tab last chose.
    ///
    /// All tabs show one profile, so that a change of person hides the last one everywhere. Each has its own conversation
    /// and character, and a guest's options are the tab's alone.
    pub fn in_tab(&self, tab: &Self) -> Self {
        let mut shown = self.clone();
        if self.class.is_some() {
            shown.profile = profile::CLASS.into();
        }
        if tab.profile == shown.profile {
            (shown.conversation, shown.character, shown.lens) =
                (tab.conversation.clone(), tab.character.clone(), tab.lens.clone());
            if tab.profile.as_str() == profile::GUEST {
                shown.take_options_of(tab);
            }
        }
        shown
    }

    /// Makes a change that was asked for in `tab`.
    pub fn change_from(&mut self, tab: &Self, change: impl Fn(&mut Self)) {
        let mut changed = self.in_tab(tab);
        let was_guest = changed.profile.as_str() == profile::GUEST;
        change(&mut changed);
        if was_guest {
            changed.take_options_of(self);
        }
        *self = changed;
    }

    fn take_options_of(&mut self, other: &Self) {
        Options { settings: self.settings, panes: self.panes, base_prompt: self.base_prompt } = other.options();
        self.set_aside.clone_from(&other.set_aside);
    }

    /// Uses `options` until [`Preferences::restore`].
    pub fn borrow_options(&mut self, options: Options) {
        if options != self.options() {
            self.set_aside = self.set_aside.take().or(Some(self.options()));
            Options { settings: self.settings, panes: self.panes, base_prompt: self.base_prompt } = options;
        }
    }

    /// Switches to the class's example profile and to `conversation`, unless that profile is showing already.
    pub fn begin_class(&mut self, conversation: Id) -> &mut Class {
        let own = [self.profile.clone(), self.conversation.clone(), self.character.clone()];
        if self.profile.as_str() != profile::CLASS {
            (self.profile, self.conversation) = (profile::CLASS.into(), conversation);
        }
        self.class.get_or_insert(Class { step: None, is_presenting: false, own })
    }

    pub fn end_class(&mut self) {
        if let Some(class) = self.class.take() {
            [self.profile, self.conversation, self.character] = class.own;
            self.restore();
        }
    }

    pub fn restore(&mut self) {
        if let Some(own) = self.set_aside.take() {
            Options { settings: self.settings, panes: self.panes, base_prompt: self.base_prompt } = own;
        }
    }
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            id: Id::random(),
            settings: Settings::default(),
            base_prompt: BASE_PROMPT.into(),
            panes: [Pane::Role, Pane::Profile].into(),
            character: character::BUILT_IN[0].id.clone(),
            profile: profile::BUILT_IN[0].id.clone(),
            conversation: Id::random(),
            model: None,
            set_aside: None,
            lens: None,
            class: None,
            is_multilingual: false,
            shows_readings: false,
        }
    }
}

impl Stored for Preferences {
    const KIND: &'static str = "preferences";

    fn id(&self) -> &Id {
        &self.id
    }
}
