//! An instrument at work: the characters that it measures, and its report so far.

use std::cell::RefCell;

use twofold_catalogue::add_ons::TRAITS;
use twofold_interface::{Engine, Shaped, Shaping};

use super::setup::{Subject, Who};
use super::{Bench, LabError};
use crate::asking::providing::provide;
use crate::base::loose::Loose;
use crate::base::text::{capitalized, shorten};
use crate::domain::character::traits::Trait;
use crate::domain::character::{Character, Kind};
use crate::domain::way::Way;
use crate::report::Report;

pub struct Measurement<'a, E> {
    pub bench: &'a Bench<'a, E>,
    pub report: RefCell<Report>,
}

impl<E> Measurement<'_, E> {
    pub fn show(&self, done: usize, total: usize, write: impl FnOnce(&mut Report)) {
        write(&mut self.report.borrow_mut());
        (self.bench.show)(&self.report.borrow(), done as f64 / total.max(1) as f64);
    }

    pub fn character(&self, id: &str) -> Result<Character, LabError> {
        let gone = || LabError::Setup("One of the characters is no longer in the library. Choose another.".into());
        let character = (self.bench.find_character)(id).ok_or_else(gone)?;
        self.report.borrow_mut().holds_profile |= character.kind == Kind::Individualized;
        Ok(character)
    }

    pub fn plain(&self) -> Character {
        prompted("Plain model", self.bench.base_prompt)
    }
}

impl<E: Engine> Measurement<'_, E> {
    /// The engine as it plays `character`.
    pub fn player(&self, character: &Character) -> Shaped<'_, E> {
        Shaped { engine: self.bench.engine, shaping: character.shaping.clone() }
    }

    /// In that way, with all that it needs attached.
    pub async fn made(&self, character: Character, way: Way, more: &Shaping) -> Result<Character, LabError> {
        let mut character = character.made(way).map_err(|lacking| LabError::Setup(lacking.to_string()))?;
        character.shaping = more.clone().and(character.shaping);
        let provided = provide(self.bench.engine, &character.shaping).await;
        provided.map_err(|unusable| LabError::Setup(format!("{}: {unusable}", character.name)))?;
        Ok(character)
    }

    /// Each with a name of its own for the report. The model still knows it by its old one.
    pub async fn characters(&self, subjects: &[Subject]) -> Result<Vec<Character>, LabError> {
        let mut characters = Vec::<Character>::new();
        for Subject { who, way, shaping } in subjects {
            let (character, added) = match who {
                Who::Plain | Who::Prompt(_) if !way.is_prompt() => {
                    return Err(LabError::Setup(format!(
                        "Only a character of the library can be made {}. Choose one.",
                        way.title().to_lowercase()
                    )));
                }
                Who::Plain => (self.plain(), ""),
                Who::Prompt(prompt) => (prompted(&capitalized(&telling_part(prompt, subjects, 40)), prompt), ""),
                Who::Character { id, added } => (self.character(id)?, added.as_str()),
            };
            let mut character = self.made(character, *way, shaping).await?;
            if !added.is_empty() {
                character.description += &format!("{}{added}", if way.is_prompt() { " " } else { "" });
                mark(&mut character, &format!(" + {}", telling_part(added, subjects, 24)));
            }
            if !way.is_prompt() {
                mark(&mut character, &format!(", {}", way.title().to_lowercase()));
            }
            for (name, strength) in &shaping.vectors {
                let steered =
                    TRAITS.iter().position(|own| own == name).map_or("steered", |big| Trait::ALL[big].letter());
                mark(&mut character, &format!(", {steered} {strength:+}"));
            }
            if shaping.adapter.is_some() {
                mark(&mut character, ", adapted");
            }
            if characters.iter().any(|other| other.name == character.name) {
                mark(&mut character, &format!(" ({})", characters.len() + 1));
            }
            characters.push(character);
        }
        Ok(characters)
    }
}

/// A short form of `wording`. Where another subject's would be the same, it starts where the two part.
fn telling_part(wording: &str, subjects: &[Subject], most_characters: usize) -> String {
    let short = |wording: &str| shorten(wording.trim_start_matches("You are ").trim_end_matches('.'), most_characters);
    let others = subjects.iter().filter_map(|subject| match &subject.who {
        Who::Prompt(other) | Who::Character { added: other, .. } => Some(other),
        Who::Plain => None,
    });
    let shared =
        |other: &String| wording.split_whitespace().zip(other.split_whitespace()).take_while(|(a, b)| a == b).count();
    let skipped = others.filter(|other| *other != wording && short(other) == short(wording)).map(shared).max();
    match wording.split_whitespace().skip(skipped.unwrap_or(0)).collect::<Vec<_>>().join(" ") {
        rest if skipped.is_none() || rest.is_empty() => short(wording),
        rest => format!("…{}", short(&rest)),
    }
}

fn mark(character: &mut Character, ending: &str) {
    *character.card.place("/nickname") = character.called().into();
    character.name += ending;
}

fn prompted(name: &str, system: &str) -> Character {
    Character { name: name.into(), description: system.into(), is_raw: true, ..Character::default() }
}
