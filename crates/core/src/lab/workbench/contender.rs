//! A column with its character and its profile at hand, ready to answer.

use super::setup::{Column, Setup, WorkbenchError, refusal};
use super::sheet::Head;
use crate::base::Id;
use crate::base::text::shorten;
use crate::chat::turn::Scene;
use crate::domain::character::{Character, Kind};
use crate::domain::library::numbered;
use crate::domain::pane::Pane;
use crate::domain::profile::{self, Profile};
use crate::domain::settings::Settings;

/// What a set-up's columns can name.
#[derive(Clone, Copy)]
pub struct Finder<'a> {
    pub character: &'a dyn Fn(&Id) -> Option<Character>,
    pub profiles: &'a [Profile],
    pub base_prompt: &'a str,
}

impl Finder<'_> {
    /// In the version that the column names.
    pub(super) fn character_of(&self, column: &Column, number: usize) -> Result<Option<Character>, WorkbenchError> {
        let find = || {
            (self.character)(&column.character)
                .ok_or(gone("character", number))?
                .at_version(&column.version)
                .ok_or(gone("version", number))
        };
        (column.character != Id::default()).then(find).transpose()
    }

    pub(super) fn profile_of(&self, column: &Column, number: usize) -> Result<Option<&Profile>, WorkbenchError> {
        let find = || self.profiles.iter().find(|own| own.id == column.profile).ok_or(gone("profile", number));
        (column.profile != Id::default()).then(find).transpose()
    }
}

fn gone(noun: &str, number: usize) -> WorkbenchError {
    refusal(format!("Column {number}: its {noun} is no longer there. Choose another."))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Contender {
    pub head: Head,
    character: Option<Character>,
    pub(super) profile: Option<Profile>,
    /// The base prompt, or what was typed in its place.
    system: String,
}

impl Setup {
    pub fn contenders(&self, finder: Finder) -> Result<Vec<Contender>, WorkbenchError> {
        let contender = |(column, number)| Contender::new(column, number, finder);
        let mut all: Vec<_> = self.columns.iter().zip(1..).map(contender).collect::<Result<_, _>>()?;
        let names = numbered(all.iter().map(|own| own.head.name.as_str()));
        all.iter_mut().zip(names).for_each(|(own, name)| own.head.name = name);
        Ok(all)
    }
}

impl Contender {
    fn new(column: &Column, number: usize, finder: Finder) -> Result<Self, WorkbenchError> {
        let (mut character, profile) = (finder.character_of(column, number)?, finder.profile_of(column, number)?);
        let typed = Some(column.prompt.trim()).filter(|typed| !typed.is_empty());
        let system = typed.filter(|_| character.is_none()).unwrap_or(finder.base_prompt).to_owned();
        let version = character.iter().flat_map(|own| &own.versions).position(|own| own.id == column.version);
        if let Some((character, typed)) = character.as_mut().zip(typed) {
            character.description += &format!(" {typed}");
        }
        let persona = match (&character, typed) {
            (Some(character), _) => {
                let (version, added) = (
                    version.map(|place| format!(" v{}", place + 1)),
                    typed.map(|typed| format!(" + {}", shorten(typed, 20))),
                );
                Some(format!("{}{}{}", character.name, version.unwrap_or_default(), added.unwrap_or_default()))
            }
            (None, typed) => typed.map(|typed| shorten(typed, 32)),
        };
        let person = profile.map(|own| if own.name.trim().is_empty() { own.label() } else { own.name.trim().into() });
        let name = match (shorten(&column.name, 60), persona, person) {
            (own, ..) if !own.is_empty() => own,
            (_, Some(persona), Some(person)) => format!("{}, for {person}", persona.trim_end_matches('.')),
            (_, persona, person) => persona.or(person).unwrap_or(Pane::Plain.title().into()),
        };
        let made_from = character.as_ref().filter(|own| own.kind == Kind::Individualized);
        let known = profile.map(|own| (own.active_facts(), own.style));
        let head = Head {
            name,
            key: Id::of(&(
                character.as_ref().map(|own| own.version().id),
                character.is_none().then_some(&system),
                known,
            )),
            wording: character.as_ref().map_or(system.clone(), Character::wording),
            profile: profile.map(|own| (own.id.clone(), own.label())),
            made_from: made_from.and_then(|own| own.profile.clone()),
            is_private: made_from.is_some()
                || profile.is_some_and(|own| {
                    !own.is_invented
                        && !profile::BUILT_IN
                            .iter()
                            .any(|shipped| (shipped.active_facts(), &shipped.id) == (own.active_facts(), &own.id))
                }),
            opening: Vec::new(),
        };
        let character = character.map(|own| Character { versions: Vec::new(), ..own });
        Ok(Self { head, character, profile: profile.cloned(), system })
    }

    pub(super) fn pane(&self) -> Pane {
        Pane::of(self.character.is_some(), self.profile.is_some())
    }

    /// As Compare would have it for a first message, but with no memories and no waiting suggestions.
    pub(super) fn scene(&self, settings: Settings, model: &str, base_prompt: &str) -> Scene {
        let profile = Profile {
            suggestions: Vec::new(),
            recalls_memories: false,
            role: None,
            ..self.profile.clone().unwrap_or_else(|| Profile::new(""))
        };
        let scene = Scene { settings, ..Scene::new(profile, [self.pane()].into(), model) };
        match &self.character {
            Some(character) => Scene { character: character.clone(), base_prompt: base_prompt.into(), ..scene },
            None => Scene { base_prompt: self.system.clone(), ..scene },
        }
    }
}
