//! Profiles as files: Twofold's own export, a list of facts, and SillyTavern's persona backup.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fact_list;
use crate::base::Id;
use crate::base::loose::Loose;
use crate::base::text::shorten;
use crate::domain::profile::OwnRole;
use crate::domain::profile::{Fact, FactError, Invented, Origin, Profile, Style};
use crate::domain::story::MOST_NOTE_CHARACTERS;

const FORMAT: &str = "twofold-profile";
const VERSION: u32 = 1;
const MOST_PERSONAS: usize = 100;

/// It has no ids, and nothing that points into conversations, which stay on the device.
#[derive(Serialize, Deserialize)]
struct Export {
    format: String,
    version: u32,
    name: String,
    facts: Vec<ExportedFact>,
    #[serde(default)]
    style: Style,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    invented: bool,
}

#[derive(Serialize, Deserialize)]
struct ExportedFact {
    text: String,
    #[serde(default)]
    pinned: bool,
    #[serde(default)]
    off: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rules_out: Option<Vec<String>>,
}

/// Both maps are by the file name of the persona's picture.
#[derive(Deserialize)]
struct PersonaBackup {
    personas: BTreeMap<String, String>,
    persona_descriptions: BTreeMap<String, Value>,
    default_persona: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImportError {
    #[error("It was exported by a newer Twofold (format {0}).")]
    Newer(u64),
    #[error("It is neither a Twofold profile nor a SillyTavern persona backup ({0}).")]
    NotAProfile(String),
    #[error("It has no facts. Give one on each line.")]
    Empty,
    #[error("It has more than {MOST_PERSONAS} personas.")]
    TooManyPersonas,
    #[error("{place}: {cause}")]
    Fact { place: String, cause: FactError },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RoleError {
    #[error("It is not a SillyTavern persona backup, or it has no personas.")]
    NoPersonas,
    #[error("It has more than {MOST_PERSONAS} personas.")]
    TooMany,
    #[error("The description of {0} has more than {MOST_NOTE_CHARACTERS} characters.")]
    TooLong(String),
}

pub fn write(profile: &Profile) -> String {
    let facts = profile
        .facts
        .iter()
        .map(|fact| ExportedFact {
            text: fact.text.clone(),
            pinned: fact.is_pinned,
            off: fact.is_off,
            rules_out: fact.rules_out.clone(),
        })
        .collect();
    let (name, style, invented) = (profile.name.clone(), profile.style, profile.is_invented);
    let export = Export { format: FORMAT.into(), version: VERSION, name, facts, style, invented };
    serde_json::to_string_pretty(&export).expect("plain data serializes")
}

/// For a link or a lesson: an example by its id, and any other as its export.
pub(crate) fn write_invented(invented: &Invented) -> Value {
    match invented.profile() {
        example if example.is_example => example.id.as_str().into(),
        own => serde_json::from_str(&write(own)).expect("an export is JSON"),
    }
}

pub(crate) fn read_invented(json: &Value) -> Result<Invented, ImportError> {
    match Invented::example(&json.text().into()) {
        Some(example) => Ok(example),
        None if json["format"] == FORMAT && json["invented"] == true => {
            Ok(Invented::marking(&read(&json.to_string())?[0]))
        }
        None => Err(ImportError::NotAProfile("it is not marked as invented".into())),
    }
}

/// Only the facts that are switched on, since plain text cannot mark the others.
pub fn write_text(profile: &Profile) -> String {
    profile.facts.iter().filter(|fact| !fact.is_off).flat_map(|fact| [&fact.text, "\n"]).collect()
}

/// One new profile or more, never none. A backup's default persona comes first.
pub fn read(text: &str) -> Result<Vec<Profile>, ImportError> {
    let refuse = |error: serde_json::Error| ImportError::NotAProfile(error.to_string());
    let text = &*super::pasted::unwrapped(text);
    // A line of a list may start with a bracket too: “[2025-01-14] - …”.
    let start: String = text.chars().filter(|letter| !letter.is_whitespace()).take(2).collect();
    if !["{", "[{", "[\"", "[]"].iter().any(|json| start.starts_with(json)) || start == "{{" {
        return list(text, "Line");
    }
    let damaged =
        |error: serde_json::Error| ImportError::NotAProfile(format!("its JSON is damaged at line {}", error.line()));
    let json: Value = serde_json::from_str(text).map_err(damaged)?;
    if let Some(memories) = [&json, &json["memories"], &json["results"]].into_iter().find_map(Value::as_array) {
        let words = |memory: &Value| {
            let texts = [memory, &memory["memory"], &memory["content"], &memory["text"]].map(Loose::text);
            let entry = texts.iter().find(|text| !text.is_empty()).map(|text| text.replace(['\r', '\n'], " "));
            // Claude's export has them all in one text.
            entry.unwrap_or_else(|| memory["conversations_memory"].text().into()) + "\n"
        };
        return list(&memories.iter().map(words).collect::<String>(), "Memory");
    }
    match (json["format"].as_str(), json["version"].as_u64()) {
        (Some(FORMAT), Some(version)) if version > VERSION.into() => Err(ImportError::Newer(version)),
        (Some(FORMAT), _) => {
            let Export { name, facts, style, invented, .. } = serde_json::from_value(json).map_err(refuse)?;
            Ok(vec![Profile {
                style,
                is_invented: invented,
                ..build(&name, facts.into_iter().zip(1..).map(|(fact, number)| (format!("Fact {number}"), fact)))?
            }])
        }
        (Some(super::BACKUP_FORMAT), _) => {
            Err(ImportError::NotAProfile("it is a whole backup, which you can restore under Device".into()))
        }
        _ if json["personas"].is_null() => Err(ImportError::NotAProfile("it has no facts and no personas".into())),
        _ => personas(serde_json::from_value(json).map_err(refuse)?),
    }
}

/// `unit` is what a line of `text` was in the file.
fn list(text: &str, unit: &str) -> Result<Vec<Profile>, ImportError> {
    let profile = build("", fact_list::read(text).map(|(number, fact)| (format!("{unit} {number}"), plain(fact))))?;
    if profile.facts.is_empty() { Err(ImportError::Empty) } else { Ok(vec![profile]) }
}

fn personas(backup: PersonaBackup) -> Result<Vec<Profile>, ImportError> {
    let mut personas: Vec<_> = backup.personas.iter().collect();
    personas.sort_by_key(|(picture, _)| Some(*picture) != backup.default_persona.as_ref());
    let persona = |(picture, name): (&String, &String)| {
        let description = backup
            .persona_descriptions
            .get(picture)
            .and_then(|entry| entry["description"].as_str())
            .unwrap_or_default();
        let name: String = name.chars().take(60).collect();
        let description = description.replace("{{user}}", &name).replace("{{char}}", "the assistant");
        build(&name, fact_list::divide(&description).into_iter().map(|fact| (name.clone(), plain(fact))))
    };
    match personas.len() {
        0 => Err(ImportError::NotAProfile("it has no personas".into())),
        count if count > MOST_PERSONAS => Err(ImportError::TooManyPersonas),
        _ => personas.into_iter().map(persona).collect(),
    }
}

/// SillyTavern's personas, each whole and with its macros, for the user to play.
pub fn read_roles(text: &str) -> Result<Vec<OwnRole>, RoleError> {
    let backup: PersonaBackup =
        serde_json::from_str(&super::pasted::unwrapped(text)).map_err(|_| RoleError::NoPersonas)?;
    let role = |(picture, name): (&String, &String)| {
        let description = backup.persona_descriptions.get(picture).map_or("", |entry| entry["description"].text());
        let (name, description) = (shorten(name, 60), description.trim().replace("\r\n", "\n"));
        match description.chars().count() {
            count if count > MOST_NOTE_CHARACTERS => Err(RoleError::TooLong(name)),
            _ => Ok(OwnRole { id: Id::of(&(&name, &description)), name, description }),
        }
    };
    match backup.personas.len() {
        0 => Err(RoleError::NoPersonas),
        count if count > MOST_PERSONAS => Err(RoleError::TooMany),
        _ => backup.personas.iter().map(role).collect(),
    }
}

fn plain(text: String) -> ExportedFact {
    ExportedFact { text, pinned: false, off: false, rules_out: None }
}

/// Each fact comes with its place in the file.
fn build(name: &str, facts: impl Iterator<Item = (String, ExportedFact)>) -> Result<Profile, ImportError> {
    let mut profile = Profile::new(name);
    for (place, ExportedFact { text, pinned, off, rules_out }) in facts.filter(|(_, fact)| !fact.text.trim().is_empty())
    {
        let fact = Fact::new(&text).and_then(|fact| {
            let rules_out = rules_out.map(|terms| Fact::terms(&terms.join(","))).transpose()?;
            Ok(Fact { origin: Origin::Imported, is_pinned: pinned, is_off: off, rules_out, ..fact })
        });
        fact.and_then(|fact| profile.add(fact)).map_err(|cause| ImportError::Fact { place, cause })?;
    }
    Ok(profile)
}
