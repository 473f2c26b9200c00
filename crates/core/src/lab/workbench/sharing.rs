//! A set-up on its way to another device or to the command, as a file or a link. Its characters go along.

use serde_json::{Value, json};

use super::Finder;
use super::setup::{Setup, WorkbenchError, refusal};
use crate::base::Id;
use crate::base::loose::{Loose, MOST_NESTING};
use crate::domain::character::Character;
use crate::domain::profile::Invented;
use crate::domain::settings::{BASE_PROMPT, Settings};
use crate::formats::link::{self, LinkError};
use crate::formats::{pasted, profile_file};

const FORMAT: &str = "twofold-workbench";
const VERSION: usize = 1;

/// Its columns name these characters and profiles, or built-in ones.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedSetup {
    pub setup: Setup,
    pub characters: Vec<Character>,
    pub profiles: Vec<Invented>,
    pub settings: Settings,
    pub base_prompt: String,
}

impl SharedSetup {
    /// Each character goes in the version that its column has. Only an invented profile can go.
    pub fn new(setup: &Setup, finder: Finder, settings: Settings) -> Result<Self, WorkbenchError> {
        let mut file = json!(setup);
        for (place, (column, head)) in setup.columns.iter().zip(setup.contenders(finder)?).enumerate() {
            let (number, own) = (place + 1, &mut file["columns"][place]);
            if let Some(character) = finder.character_of(column, number)? {
                own["character"] =
                    link::write_character(&character).map_err(|error| refusal(format!("Column {number}: {error}")))?;
            }
            if let Some(profile) = finder.profile_of(column, number)? {
                let refused = || {
                    refusal(format!(
                        "Column {number}: {} is not marked as invented, and so is never shared.",
                        profile.label()
                    ))
                };
                own["profile"] = profile_file::write_invented(&Invented::of(profile).ok_or_else(refused)?);
            }
            // Two versions arrive as two characters of one name.
            if own.take_out("version") != "" {
                own["name"] = head.head.name.into();
            }
        }
        Self::of_file(over(file, settings, finder.base_prompt))
    }

    /// Whether a file claims to be one, so that it can be told from a table.
    pub fn is_meant_by(text: &str) -> bool {
        text.contains(&format!("\"{FORMAT}\"")) || pasted::unwrapped(text).trim_start().starts_with('{')
    }

    pub fn read(text: &str) -> Result<Self, WorkbenchError> {
        let damaged =
            |error: serde_json::Error| WorkbenchError::Damaged(format!("its JSON breaks at line {}", error.line()));
        Self::of_file(serde_json::from_str(&pasted::unwrapped(text)).map_err(damaged)?)
    }

    pub fn of_link(packed: &str) -> Result<Self, WorkbenchError> {
        Self::of_file(link::unpack(packed)?.take_out("workbench"))
    }

    fn of_file(mut file: Value) -> Result<Self, WorkbenchError> {
        match file["version"].count() {
            Some(VERSION) if file["format"] == FORMAT && file.nesting() <= MOST_NESTING => {}
            Some(version) if file["format"] == FORMAT && version > VERSION => return Err(WorkbenchError::Newer),
            _ => return Err(WorkbenchError::NotASetup),
        }
        let (mut characters, mut profiles) = (Vec::new(), Vec::new());
        for (column, number) in file["columns"].as_array_mut().into_iter().flatten().zip(1..) {
            let fault = |noun: &str| {
                refusal(format!("Column {number}: its {noun} is not built in, and is damaged or missing in the file."))
            };
            let given = |json: Value| Some(json).filter(|json| !json.is_null() && *json != "");
            if let Some(json) = given(column.take_out("character")) {
                column["character"] =
                    json!(characters.push_mut(link::read_character(&json).map_err(|_| fault("character"))?).id);
            }
            if let Some(json) = given(column.take_out("profile")) {
                let invented = profile_file::read_invented(&json).map_err(|_| fault("profile"))?;
                column["profile"] = json!(profiles.push_mut(invented).profile().id);
            }
            column.take_out("version");
        }
        let settings = match file.take_out("settings") {
            Value::Null => Some(Settings::default()),
            given => serde_json::from_str(&given.to_string()).ok().filter(Settings::is_valid),
        };
        let settings = settings.ok_or_else(|| refusal("One of its settings is out of range.".into()))?;
        let base_prompt = file["base_prompt"].as_str().unwrap_or(BASE_PROMPT).into();
        Ok(Self { setup: Setup::of_form(&file)?, characters, profiles, settings, base_prompt })
    }

    fn file(&self) -> Value {
        let mut file = json!(self.setup);
        for (column, own) in self.setup.columns.iter().zip(file["columns"].as_array_mut().into_iter().flatten()) {
            own.take_out("version");
            self.character(&column.character)
                .and_then(|own| link::write_character(&own).ok())
                .into_iter()
                .for_each(|card| own["character"] = card);
            let profile = self.profiles.iter().find(|own| own.profile().id == column.profile);
            profile.into_iter().for_each(|profile| own["profile"] = profile_file::write_invented(profile));
        }
        over(file, self.settings, &self.base_prompt)
    }

    pub fn character(&self, id: &Id) -> Option<Character> {
        self.characters.iter().find(|own| own.id == *id).cloned()
    }

    pub fn write(&self) -> String {
        format!("{:#}\n", self.file())
    }

    pub fn to_link(&self) -> Result<String, LinkError> {
        link::pack(json!({ "workbench": self.file() }))
    }
}

fn over(file: Value, settings: Settings, base_prompt: &str) -> Value {
    crate::base::loose::over(
        file,
        &json!({ "format": FORMAT, "version": VERSION, "settings": settings, "base_prompt": base_prompt }),
    )
}
