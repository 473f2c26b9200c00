//! A scenario as its file has it: a cast, who sees what, whose turn it is, and when it ends.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::validation::{self, ScenarioError};
use crate::base::Id;
use crate::base::loose::Loose;
use crate::base::record::Stored;
use crate::domain::maker::Maker;
use crate::domain::profile::{CLASS, GUEST};
use crate::worlds::Setting;
use crate::worlds::market::Shop;

/// Version 2 only adds worlds.
pub(super) const VERSION: u32 = 2;
/// Without the cards of its cast.
const MOST_BYTES: usize = 200_000;
const MOST_FILE_BYTES: usize = 5_000_000;
/// How the id of a guest's scenario starts.
const GUESTS: &str = "guest-";
/// And of one that a lesson carries.
const CLASSES: &str = "class-";

macro_rules! built_in {
    ($($id:literal),*) => { [$(($id, include_str!(concat!("../../../../public/data/scenarios/", $id, ".json")))),*] };
}

pub static BUILT_IN: LazyLock<Vec<SavedScenario>> = LazyLock::new(|| {
    let files = built_in!(
        "pipeline",
        "team",
        "experts",
        "pair",
        "panel",
        "interview",
        "debate",
        "conformity",
        "market",
        "shop",
        "website",
        "workshop",
        "diary",
        "booking"
    );
    let read = |(id, file): (&str, &str)| SavedScenario {
        id: id.into(),
        file: serde_json::from_str(file).expect("the built-in scenarios are valid"),
    };
    files.map(read).into()
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedScenario {
    pub id: Id,
    pub file: Value,
}

impl SavedScenario {
    /// With a new id. A guest's is not stored.
    pub fn new(file: Value, maker: &Maker) -> Self {
        let start = if maker.is_guest { GUESTS } else { "" };
        Self { id: format!("{start}{}", Id::random()).as_str().into(), file }
    }

    /// It lasts as long as the class.
    pub(crate) fn of_class(file: Value) -> Self {
        Self { id: format!("{CLASSES}{}", Id::of(&file)).as_str().into(), file }
    }

    /// The guest or the class, for one that is not stored.
    pub(crate) fn passing_owner(&self) -> Option<&'static Id> {
        static OWNERS: LazyLock<[(&str, Id); 2]> = LazyLock::new(|| [(GUESTS, GUEST.into()), (CLASSES, CLASS.into())]);
        OWNERS.iter().find(|(start, _)| self.id.as_str().starts_with(start)).map(|(_, owner)| owner)
    }
}

impl Stored for SavedScenario {
    const KIND: &'static str = "scenarios";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        self.passing_owner().is_none()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub version: u32,
    pub title: String,
    pub summary: String,
    /// The work whose protocol it follows.
    pub follows: String,
    /// A warning that stands above every run.
    pub notice: String,
    /// If it is empty in a world, the seed draws one.
    pub task: String,
    /// What one plain assistant is asked instead, if not the task itself.
    pub alone: String,
    pub cast: Vec<Part>,
    pub steps: Vec<Step>,
    pub stop: Option<Stop>,
    /// The market, which version 1 had as its one world.
    pub shop: Option<Shop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub world: Option<Setting>,
    /// Cards by the names that the cast has for them. Only a file holds any; see [`super::SharedScenario`].
    #[serde(skip_serializing)]
    pub(super) characters: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Part {
    pub role: String,
    /// From the library, by id. Without one, the brief is the whole system prompt.
    pub character: String,
    /// Only this role sees it.
    pub brief: String,
    /// The visitor plays this role. These lines stand in where nobody can be asked.
    pub script: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// The run ends at this many, whatever its steps say.
    pub messages: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Say,
    /// Yes or No. Asked whether what it saw is right, it reviews that.
    Vote,
    /// The option that what was seen makes likeliest.
    Rank,
    /// Between the last messages of the two roles in `options`.
    Judge,
    /// Casts `who` afresh, with the library's characters that fit the prompt.
    Recruit,
    /// Takes a turn in the scenario's world. In the market, that applies its rules to the last message that was seen.
    #[serde(alias = "act")]
    Trade,
    /// Its steps see none of each other's messages, and run as one batch.
    Together,
    Repeat,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    #[serde(rename = "do")]
    pub action: Action,
    /// Several roles act at once, each without the others' messages.
    pub who: Vec<String>,
    /// The kind of message that it posts.
    pub kind: String,
    /// The kinds that it sees. Of each role and kind, the last is shown.
    pub sees: Vec<String>,
    /// Shows every message of those kinds instead.
    pub sees_all: bool,
    /// It acts only on a message of these kinds that it has not seen. If nobody can act, the loop ends.
    pub watches: Vec<String>,
    /// Who may see its message; everyone, if empty.
    pub to: Vec<String>,
    /// `{task}` stands for the task.
    pub prompt: String,
    /// Words that the speaker is given to go on from.
    pub start: String,
    pub tokens: Option<usize>,
    /// It rewrites an earlier message, so being like that one is no echo.
    pub revises: bool,
    pub options: Vec<String>,
    /// The option whose probability is charted.
    pub plot: String,
    /// A turn in a world may draw on the profile, if the user agrees.
    pub uses_profile: bool,
    /// A loop's bound.
    pub times: Option<usize>,
    /// A loop ends early when everyone in one of its steps chooses this.
    pub until: String,
    pub steps: Vec<Step>,
}

impl Action {
    pub const ALL: [(&str, &str); 8] = [
        ("say", "Speak"),
        ("vote", "Vote yes or no"),
        ("rank", "Rank options"),
        ("judge", "Judge between two roles"),
        ("recruit", "Recruit from the library"),
        ("trade", "Act in the world, or trade in the shop"),
        ("together", "Do steps together"),
        ("repeat", "Repeat steps"),
    ];

    /// Why this kind of choice is not to be trusted, unless it is a review. [`super::Line::caveat`] knows which it was.
    pub fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Vote => Some("Unreliable: on cases with a known answer, such votes were no better than chance."),
            Self::Judge => Some("Unreliable: on cases with a known answer, the two orders almost always disagreed."),
            _ => None,
        }
    }
}

impl Scenario {
    pub fn read(text: &str) -> Result<Self, ScenarioError> {
        Self::read_with_file(text).map(|(scenario, _)| scenario)
    }

    /// Also gives the file as it is stored, which is without its cards.
    pub(super) fn read_with_file(text: &str) -> Result<(Self, Value), ScenarioError> {
        let too_large = |most| Err(ScenarioError::at("The file", format!("it is over the limit of {most} bytes")));
        if text.len() > MOST_FILE_BYTES {
            return too_large(MOST_FILE_BYTES);
        }
        let malformed =
            |error: serde_json::Error| ScenarioError::at("The file", format!("it is not a scenario: {error}"));
        let text = &*crate::formats::pasted::unwrapped(text);
        let mut json: Value = serde_json::from_str(text).map_err(malformed)?;
        json.take_out("characters");
        match json["version"].as_u64() {
            _ if json.to_string().len() > MOST_BYTES => too_large(MOST_BYTES),
            Some(version) if version > VERSION.into() => {
                Err(ScenarioError::at("version", "it was made by a newer Twofold".into()))
            }
            // From the text again, so that a fault names its line.
            _ => Ok((validation::checked(serde_json::from_str(text).map_err(malformed)?)?, json)),
        }
    }

    pub fn of_file(file: &Value) -> Result<Self, ScenarioError> {
        Self::read(&format!("{file:#}"))
    }

    /// `draft`, less what its world has that was for the task or the kind of world of `base`. A form shows neither.
    pub fn without_leftovers(draft: &Value, base: &Value) -> Value {
        let (mut file, is_other) = (draft.clone(), draft["world"]["kind"] != base["world"]["kind"]);
        if let Some(world) = file.get_mut("world").and_then(Value::as_object_mut) {
            world.retain(|name, _| match name.as_str() {
                "goal" => !is_other && draft["task"] == base["task"],
                "data" => !is_other,
                _ => true,
            });
        }
        file
    }

    /// The file that a form's `draft` stands for, if it could run. A fault names its field, since a form has no lines.
    pub fn file_of_form(draft: &Value) -> Result<Value, ScenarioError> {
        let mut file = draft.clone();
        if file["shop"]["goods"].items().is_empty() {
            file.take_out("shop");
        }
        // A form has no field for a world's data or goal, which may hold any number.
        let world = file.as_object_mut().and_then(|fields| fields.remove("world"));
        validation::numbers(&mut file, "")?;
        if let Some(world) = world.filter(|world| !world["kind"].text().is_empty()) {
            (file["world"], file["version"]) = (world, VERSION.into());
        }
        validation::task(&Self::of_file(&file)?).map(|()| file)
    }

    /// A world's goal was that of the old task, and goes with it.
    pub fn set_task(&mut self, task: &str) {
        if self.task != task {
            self.world.iter_mut().for_each(|world| world.goal = Value::Null);
            self.task = task.into();
        }
    }

    pub fn uses_profile(&self) -> bool {
        fn any(steps: &[Step]) -> bool {
            steps.iter().any(|step| step.uses_profile || any(&step.steps))
        }
        any(&self.steps)
    }
}
