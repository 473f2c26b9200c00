//! The one file that a student gives the teacher. It has its questions with it, so it can be read without the lesson.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::{MOST_CHOICES, MOST_FILE_BYTES, MOST_STEPS};
use super::{Answer, Attempt, Desk, Lesson, Part, Step, Work};
use crate::base::loose::Loose;
use crate::base::text::{file_stem, shorten};
use crate::base::{Id, Time};
use crate::domain::character::Character;
use crate::domain::conversation::Conversation;
use crate::domain::opening::Speaker;
use crate::domain::pane::Pane;
use crate::domain::profile::Traces;
use crate::formats::pasted;
use crate::stage::{self, Line, Run};

const FORMAT: &str = "twofold-hand-in";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandIn {
    format: String,
    version: u32,
    /// [`Work::mark`].
    pub mark: Id,
    pub lesson: Id,
    pub title: String,
    pub name: String,
    pub time: Time,
    pub steps: Vec<Entry>,
}

/// One step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: Id,
    pub title: String,
    pub answers: Vec<Answer>,
    pub outcomes: Vec<Outcome>,
}

/// A reply, an instrument's findings, or what a cast came to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Outcome {
    /// The pane and its character, the instrument, or the scenario.
    pub title: String,
    pub message: String,
    pub text: String,
    /// The model and the seed, and whatever makes the words less than the model's whole reply.
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandInError {
    #[error("It is not a Twofold hand-in.")]
    NotAHandIn,
    #[error("It is a lesson, not a student's answers.")]
    Lesson,
    #[error("It was made by a newer Twofold. Reload the page to update it.")]
    Newer,
    #[error("It is damaged, or was cut short. Ask for it again.")]
    Damaged,
    #[error("It is over the limit of 5 MB.")]
    TooLarge,
}

impl HandIn {
    pub fn new(work: &Work, lesson: &Lesson, time: Time) -> Self {
        let of_attempt = |(id, attempt): (&Id, &Attempt)| Entry {
            id: id.clone(),
            title: attempt.title.clone(),
            answers: attempt.answers.iter().map(|own| Answer { text: own.text.trim().into(), ..own.clone() }).collect(),
            outcomes: outcomes(&attempt.desk),
        };
        let of_step = |step: &Step| {
            let mut entry = of_attempt((&step.id, work.attempts.get(&step.id).unwrap_or(&Attempt::default())));
            let is_open = |&part: &Part| !step.asks(part).0.trim().is_empty() && work.answer(step, part).is_empty();
            entry.answers.extend(Part::ALL.into_iter().filter(is_open).map(|part| Answer::new(step, part, "")));
            entry.answers.sort_by_key(|answer| answer.part);
            Entry { title: step.title.clone(), ..entry }
        };
        // A later file stands in for an earlier one, so it has the steps that the teacher has since removed.
        let removed =
            work.attempts.iter().filter(|(id, own)| own.is_begun() && lesson.steps.iter().all(|step| step.id != **id));
        Self {
            format: FORMAT.into(),
            version: VERSION,
            mark: work.mark.clone(),
            lesson: lesson.id.clone(),
            title: lesson.title.clone(),
            name: work.name.trim().into(),
            time,
            steps: lesson.steps.iter().map(of_step).chain(removed.take(MOST_STEPS).map(of_attempt)).collect(),
        }
    }

    pub fn file_name(&self) -> String {
        format!(
            "{}-{}.json",
            file_stem(&self.title),
            file_stem(if self.name.is_empty() { "answers" } else { &self.name })
        )
    }

    pub fn write(&self) -> Result<String, HandInError> {
        let text = serde_json::to_string_pretty(self).expect("plain data serializes") + "\n";
        if text.len() > MOST_FILE_BYTES { Err(HandInError::TooLarge) } else { Ok(text) }
    }

    /// Whether a file claims to be a hand-in, so that it can be sent to the right reader.
    pub fn is_meant_by(text: &str) -> bool {
        text.contains(&format!("\"{FORMAT}\""))
    }

    pub fn read(text: &str) -> Result<Self, HandInError> {
        match () {
            () if text.len() > MOST_FILE_BYTES => return Err(HandInError::TooLarge),
            () if Self::is_meant_by(text) => {}
            () if Lesson::is_meant_by(text) => return Err(HandInError::Lesson),
            () => return Err(HandInError::NotAHandIn),
        }
        let text = pasted::unwrapped(text);
        let is_newer =
            || serde_json::from_str(&text).is_ok_and(|json: Value| json["version"].count() > Some(VERSION as usize));
        let is_whole = |own: &Self| {
            let mut answers = own.steps.iter().flat_map(|entry| &entry.answers);
            own.version == VERSION
                && own.steps.len() <= 2 * MOST_STEPS
                && answers.all(|answer| answer.choices.len() <= MOST_CHOICES)
        };
        let read = serde_json::from_str(&text).ok().filter(is_whole);
        let own = read.ok_or_else(|| if is_newer() { HandInError::Newer } else { HandInError::Damaged })?;
        Ok(Self { name: shorten(&own.name, Work::MOST_NAME_CHARACTERS), ..own })
    }
}

/// An imported card can be made from a real person's profile, and its words then stay behind.
fn is_private(speaker: &Speaker) -> bool {
    speaker.is_individualized && Character::built_in(speaker.character.as_str()).is_none()
}

fn outcomes(desk: &Desk) -> Vec<Outcome> {
    let withdrawn = desk.profile.as_ref().map(|profile| profile.withdrawn.clone()).unwrap_or_default();
    let replies = desk.conversations.iter().flat_map(|conversation| replies(conversation, &withdrawn));
    let reports = desk.experiments.iter().filter_map(|own| own.report.as_ref()).filter(|report| !report.holds_profile);
    let findings = reports.map(|report| Outcome {
        title: report.title.clone(),
        text: report.findings.join("\n"),
        source: report.provenance(),
        ..Outcome::default()
    });
    let runs = desk.runs.iter().filter(|run| !run.cast.values().flat_map(|opening| &opening.speaker).any(is_private));
    let runs = runs.filter(|run| !run.holds_diary());
    replies.chain(findings).chain(runs.flat_map(results)).filter(|outcome| !outcome.text.trim().is_empty()).collect()
}

/// Of every branch, so that each press of Again counts. A reply that several branches share stands once.
fn replies(conversation: &Conversation, withdrawn: &Traces) -> Vec<Outcome> {
    let (shown, mut seen) = (withdrawn.taken_out_of(conversation), std::collections::HashSet::new());
    let all = shown.turns.iter().flat_map(|turn| turn.all_replies().map(move |(pane, reply)| (turn, pane, reply)));
    let outcomes = all.filter(|(.., reply)| !shown.voices(reply).any(is_private)).map(|(turn, pane, reply)| {
        let model = (!reply.model.is_empty()).then(|| format!("{}, seed {}.", reply.model, reply.settings.seed));
        let remarks = reply.credit().into_iter().chain(reply.shortfall()).map(String::from);
        Outcome {
            title: shown.byline(pane, reply),
            message: turn.text.clone(),
            text: reply.text.clone(),
            source: model.into_iter().chain(remarks).collect::<Vec<_>>().join(" "),
        }
    });
    outcomes.filter(|outcome| seen.insert(outcome.clone())).collect()
}

/// What the cast came to, or each lane, and one assistant's answer beside it.
fn results(run: &Run) -> Vec<Outcome> {
    let state = if run.ended.is_some() { "" } else { " Unfinished." };
    let outcome = |title: &str, text| Outcome {
        title: title.into(),
        message: run.task().into(),
        text,
        source: format!("{}, seed {}.{state}", run.model, run.settings.seed),
    };
    let said = |line: &&Line| format!("{}: {}", stage::label(&line.role), line.text);
    let came_to = |run: &Run| run.outcome().iter().map(said).collect::<Vec<_>>().join("\n");
    let lane =
        |(pane, lane): (Pane, &Run)| outcome(&format!("{}: {}", run.scenario.title, pane.title()), came_to(lane));
    let lanes: Vec<_> = run.lanes().into_iter().map(lane).collect();
    let cast = if lanes.is_empty() { vec![outcome(&run.scenario.title, came_to(run))] } else { lanes };
    cast.into_iter().chain(run.alone.iter().map(|line| outcome("One assistant", line.text.clone()))).collect()
}
