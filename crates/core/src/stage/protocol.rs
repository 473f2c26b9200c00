//! A scenario's steps as they are played. In a file every step has every field; here each kind has only its own.

use std::sync::OnceLock;

use super::choices::VOTES;
use super::scenario::{Action, Step};

const USUAL_TOKENS: usize = 60;

#[derive(Clone, Debug)]
pub enum Direction {
    Act(Instruction),
    /// None sees another's message, and all run as one batch.
    Together(Vec<Instruction>),
    /// It ends early when everyone in one of its steps chooses `until`.
    Repeat {
        times: usize,
        until: Option<String>,
        body: Vec<Direction>,
    },
}

/// What some roles are to do. [`Step`] explains the fields.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub deed: Deed,
    pub who: Vec<String>,
    pub kind: String,
    pub sees: Vec<String>,
    pub sees_all: bool,
    pub watches: Vec<String>,
    pub to: Vec<String>,
    pub prompt: String,
    pub start: String,
    pub revises: bool,
    pub plot: String,
}

#[derive(Clone, Debug)]
pub enum Deed {
    Say { tokens: usize },
    Choose(Choice),
    Recruit,
    Trade { uses_profile: bool },
}

/// A choice among fixed options, by likelihood.
#[derive(Clone, Debug)]
pub enum Choice {
    Vote,
    Rank { options: Vec<String> },
    Judge { roles: [String; 2] },
}

impl Direction {
    fn read(step: &Step) -> Self {
        let deed = match step.action {
            Action::Repeat => {
                let until = Some(step.until.clone()).filter(|until| !until.is_empty());
                return Self::Repeat { times: step.times.unwrap_or(1), until, body: Self::read_all(&step.steps) };
            }
            Action::Together => {
                return Self::Together(
                    Self::read_all(&step.steps).iter().flat_map(Self::instructions).cloned().collect(),
                );
            }
            Action::Say => Deed::Say { tokens: step.tokens.unwrap_or(USUAL_TOKENS) },
            Action::Vote => Deed::Choose(Choice::Vote),
            Action::Rank => Deed::Choose(Choice::Rank { options: step.options.clone() }),
            Action::Judge => {
                let roles = [0, 1].map(|place| step.options.get(place).cloned().unwrap_or_default());
                Deed::Choose(Choice::Judge { roles })
            }
            Action::Recruit => Deed::Recruit,
            Action::Trade => Deed::Trade { uses_profile: step.uses_profile },
        };
        let Step { who, kind, sees, sees_all, watches, to, prompt, start, revises, plot, .. } = step.clone();
        Self::Act(Instruction { deed, who, kind, sees, sees_all, watches, to, prompt, start, revises, plot })
    }

    fn read_all(steps: &[Step]) -> Vec<Self> {
        steps.iter().map(Self::read).collect()
    }

    /// All that happens at once. A loop does nothing itself.
    pub fn instructions(&self) -> &[Instruction] {
        match self {
            Self::Act(instruction) => std::slice::from_ref(instruction),
            Self::Together(instructions) => instructions,
            Self::Repeat { .. } => &[],
        }
    }
}

impl Choice {
    pub fn action(&self) -> Action {
        match self {
            Self::Vote => Action::Vote,
            Self::Rank { .. } => Action::Rank,
            Self::Judge { .. } => Action::Judge,
        }
    }

    pub fn options(&self) -> Vec<String> {
        match self {
            Self::Vote => VOTES.map(String::from).into(),
            Self::Rank { options } => options.clone(),
            Self::Judge { roles } => roles.to_vec(),
        }
    }
}

/// A run's steps, read when they are first needed. The run stores them as its scenario's file has them.
#[derive(Clone, Debug, Default)]
pub struct Protocol(OnceLock<Vec<Direction>>);

impl Protocol {
    pub fn of(&self, steps: &[Step]) -> &[Direction] {
        self.0.get_or_init(|| Direction::read_all(steps))
    }
}

/// It follows from the scenario, so it never tells two runs apart.
impl PartialEq for Protocol {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
