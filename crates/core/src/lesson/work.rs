//! What one student has answered and run in one lesson.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Lesson, Part, Step};
use crate::base::Id;
use crate::base::record::Stored;
use crate::domain::conversation::Conversation;
use crate::domain::profile::{self, Profile};
use crate::lab::Experiment;
use crate::stage::Run;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub id: Id,
    /// The id in the lesson's file.
    pub lesson: Id,
    /// The profile that was chosen before the lesson. It is deleted with that, and holds nothing of it.
    pub profile: Id,
    /// Random, so that a teacher can tell one student's file given twice from two students of one name.
    pub mark: Id,
    /// For the teacher.
    pub name: String,
    /// By the step's id.
    pub attempts: BTreeMap<Id, Attempt>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub answers: BTreeMap<Part, String>,
    pub desk: Desk,
}

/// All that was run in a step. It is the class's, and is put back when the step shows again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Desk {
    /// [`Step::edition`], when it was run.
    pub edition: Id,
    /// The step's invented profile, if the student changed it.
    pub profile: Option<Profile>,
    pub conversations: Vec<Conversation>,
    pub experiments: Vec<Experiment>,
    pub runs: Vec<Run>,
}

impl Desk {
    pub fn empty(step: &Step) -> Self {
        Self { edition: step.edition(), ..Self::default() }
    }

    fn has_runs(&self) -> bool {
        !(self.conversations.is_empty() && self.experiments.is_empty() && self.runs.is_empty())
    }
}

impl Attempt {
    fn is_begun(&self) -> bool {
        self.desk.has_runs() || self.answers.values().any(|answer| !answer.trim().is_empty())
    }
}

impl Work {
    pub const MOST_ANSWER_CHARACTERS: usize = 4000;
    pub const MOST_NAME_CHARACTERS: usize = 60;

    pub fn id_of(lesson: &Id, profile: &Id) -> Id {
        Id::of(&(Self::KIND, lesson, profile))
    }

    pub fn new(lesson: &Id, profile: &Id) -> Self {
        let id = Self::id_of(lesson, profile);
        Self { id, lesson: lesson.clone(), profile: profile.clone(), mark: Id::random(), ..Self::default() }
    }

    pub fn answer(&self, step: &Id, part: Part) -> &str {
        self.attempts.get(step).and_then(|attempt| attempt.answers.get(&part)).map_or("", String::as_str)
    }

    pub fn attempt(&mut self, step: &Id) -> &mut Attempt {
        self.attempts.entry(step.clone()).or_default()
    }

    /// Empty if the teacher has since changed what the step sets up.
    pub fn desk(&self, step: &Step) -> Desk {
        let desk = self.attempts.get(&step.id).map(|attempt| &attempt.desk);
        desk.filter(|desk| desk.edition == step.edition()).cloned().unwrap_or_else(|| Desk::empty(step))
    }

    /// The place of the furthest step that has an answer or a run.
    pub fn reached(&self, lesson: &Lesson) -> Option<usize> {
        lesson.steps.iter().rposition(|step| self.attempts.get(&step.id).is_some_and(Attempt::is_begun))
    }
}

impl Stored for Work {
    const KIND: &'static str = "answers";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        profile::is_kept(&self.profile)
    }

    fn take_in(&mut self, earlier: &Self) {
        if self.name.is_empty() {
            self.name.clone_from(&earlier.name);
        }
        for (step, Attempt { answers, desk }) in &earlier.attempts {
            let own = self.attempt(step);
            for (&part, answer) in answers {
                let own = own.answers.entry(part).or_default();
                if own.trim().is_empty() {
                    own.clone_from(answer);
                }
            }
            if !own.desk.has_runs() && desk.has_runs() {
                own.desk = desk.clone();
            }
        }
    }
}
