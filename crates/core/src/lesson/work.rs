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
    /// The step's, in case a later edition of the lesson lacks it.
    pub title: String,
    /// Each stays with its question, so one that the teacher has reworded has an answer to each wording.
    pub answers: Vec<Answer>,
    pub desk: Desk,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub part: Part,
    pub question: String,
    pub choices: Vec<String>,
    /// Empty if it was not answered.
    pub text: String,
}

impl Answer {
    pub fn new(step: &Step, part: Part, text: &str) -> Self {
        let (question, choices) = step.asks(part);
        Self { part, question: question.into(), choices: choices.into(), text: text.into() }
    }

    pub(super) fn asked(&self) -> (Part, &str, &[String]) {
        (self.part, &self.question, &self.choices)
    }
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
    /// An empty one takes the earlier answer back.
    pub fn give(&mut self, answer: Answer) {
        self.answers.retain(|own| own.asked() != answer.asked());
        self.answers.extend((!answer.text.is_empty()).then_some(answer));
    }

    pub(super) fn is_begun(&self) -> bool {
        self.desk.has_runs() || self.answers.iter().any(|answer| !answer.text.trim().is_empty())
    }
}

impl Work {
    pub const MOST_ANSWER_CHARACTERS: usize = 4000;
    pub const MOST_NAME_CHARACTERS: usize = 60;

    pub fn new(lesson: &Id, profile: &Id) -> Self {
        let id = Id::of(&(Self::KIND, lesson, profile));
        Self { id, lesson: lesson.clone(), profile: profile.clone(), mark: Id::random(), ..Self::default() }
    }

    fn answers(&self, step: &Step, part: Part) -> impl DoubleEndedIterator<Item = &Answer> {
        self.attempts.get(&step.id).into_iter().flat_map(|attempt| &attempt.answers).filter(move |own| own.part == part)
    }

    /// To the question as the step words it.
    pub fn answer(&self, step: &Step, part: Part) -> &str {
        let unanswered = Answer::new(step, part, "");
        self.answers(step, part).find(|own| own.asked() == unanswered.asked()).map_or("", |own| &own.text)
    }

    /// The latest answer to another wording, while this one has none.
    pub fn earlier_answer(&self, step: &Step, part: Part) -> Option<&Answer> {
        self.answers(step, part).next_back().filter(|_| self.answer(step, part).is_empty())
    }

    pub fn attempt(&mut self, step: &Step) -> &mut Attempt {
        let attempt = self.attempts.entry(step.id.clone()).or_default();
        attempt.title.clone_from(&step.title);
        attempt
    }

    pub fn is_begun(&self) -> bool {
        self.attempts.values().any(Attempt::is_begun)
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
        for (step, attempt @ Attempt { answers, desk, .. }) in &earlier.attempts {
            let own = self.attempts.entry(step.clone()).or_insert_with(|| attempt.clone());
            for answer in answers {
                own.answers.extend(own.answers.iter().all(|own| own.asked() != answer.asked()).then(|| answer.clone()));
            }
            if !own.desk.has_runs() && desk.has_runs() {
                own.desk = desk.clone();
            }
        }
    }
}
