//! Characters by messages by seeds, with checks and a judge.

use futures::future::try_join_all;
use serde_json::Value;
use twofold_interface::Engine;

use super::LabError;
use super::check::Check;
use super::measurement::Measurement;
use super::setup::{self, Subject, counted, listed};
use super::statistics::share;
use crate::asking::judging::{Verdict, compare};
use crate::asking::likelihood;
use crate::asking::pace::Work;
use crate::base::loose::Loose;
use crate::chat::turn::Scene;
use crate::domain::character::Character;
use crate::domain::conversation::Outcome;
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::profile::Profile;
use crate::domain::settings::Settings;
use crate::personalize::index::Index;
use crate::report::{Chart, Series, Table, rounded};

/// The length in the settings applies if it is lower.
const MOST_TOKENS: usize = 80;
const MOST_REPLIES: usize = 2000;
pub(super) struct Setup {
    subjects: Vec<Subject>,
    messages: Vec<String>,
    seeds: usize,
    checks: Vec<(String, Check)>,
    /// The character that compares the first two subjects, and the end of its question “Which reply …?”.
    judge: Option<(String, String)>,
}

impl Setup {
    pub fn read(setup: &Value) -> Result<Self, LabError> {
        let (subjects, messages) = (setup::subjects(setup)?, setup::messages(setup)?);
        let seeds = counted(&setup["seeds"], 1..=20, "Seeds")?;
        let checks = listed(&setup["checks"], 0..=20, "checks")?.iter().zip(1..);
        let checks = checks.map(|(check, number)| Check::read(check, number)).collect::<Result<_, _>>()?;
        let judge = Some(setup["judge"].text()).filter(|judge| !judge.is_empty() && subjects.len() > 1);
        let judge = judge.map(|judge| (judge.into(), setup["quality"].text().into()));
        let setup = Self { subjects, messages, seeds, checks, judge };
        match setup.replies() {
            ..=MOST_REPLIES => Ok(setup),
            replies => {
                Err(LabError::Setup(format!("A grid can have {MOST_REPLIES} replies, and this one has {replies}.")))
            }
        }
    }

    fn replies(&self) -> usize {
        self.subjects.len() * self.messages.len() * self.seeds
    }

    pub fn work(&self) -> Work {
        let (read, written_in_batches) =
            (120 * self.subjects.len() + 250 * self.replies(), MOST_TOKENS * self.replies() * 3 / 4);
        Work { read, written: 0, written_in_batches }
    }
}

struct Answer {
    text: String,
    is_cut_off: bool,
    /// Zero unless it is wanted.
    lift: f64,
}

/// Just as the Compare view would write it.
async fn answer(
    measurement: &Measurement<'_, impl Engine>,
    character: &Character,
    message: &str,
    seed: u64,
    needs_lift: bool,
) -> Result<Answer, LabError> {
    let (engine, base_prompt) = (measurement.bench.engine, measurement.bench.base_prompt);
    let settings =
        Settings { seed, length: measurement.bench.settings.length.min(MOST_TOKENS), ..measurement.bench.settings };
    let scene = Scene {
        character: character.clone(),
        settings,
        base_prompt: base_prompt.into(),
        ..Scene::new(Profile::new(""), [Pane::Role].into(), "")
    };
    let mut plan = scene.plan(engine, &Index::default(), message, 0).await?;
    plan.answer(engine).await;
    let reply = &plan.turn.replies[&Pane::Role];
    if let Outcome::Failed(cause) = &reply.outcome {
        return Err(LabError::Setup(format!("{}: {cause}", character.name)));
    }
    let (prompt, _) = &plan.prompts[&Pane::Role];
    let lift = if needs_lift {
        likelihood::lift(engine, prompt.messages(), prompt.without_character(base_prompt), &reply.text).await?
    } else {
        0.0
    };
    Ok(Answer { text: reply.text.trim().into(), is_cut_off: reply.outcome == Outcome::Length, lift })
}

fn judgement(judge: &Character, first: &Character, verdicts: &[Verdict]) -> String {
    let (wins, pairs) = (verdicts.iter().filter(|verdict| verdict.first_wins() > 0.5).count(), verdicts.len());
    let disagreements = verdicts.iter().filter(|verdict| verdict.orders_disagree()).count();
    let warning =
        if 2 * disagreements >= pairs { " No signal: this judge follows the order, not the replies." } else { "" };
    format!(
        "{} prefers {} in {wins} of {pairs} pairs, with both orders averaged. The orders disagree in {disagreements}.{warning}",
        judge.name, first.name
    )
}

pub(super) async fn run(measurement: &Measurement<'_, impl Engine>, setup: &Setup) -> Result<(), LabError> {
    let (subjects, Setup { messages, seeds, .. }) = (measurement.characters(&setup.subjects).await?, setup);
    let (names, checks): (Vec<_>, Vec<_>) = setup.checks.iter().map(|(name, check)| (name.clone(), check)).unzip();
    let judge = match &setup.judge {
        Some((id, quality)) => Some((measurement.character(id)?, quality)),
        None => None,
    };
    let (needs_lift, total) = (checks.iter().any(|check| matches!(check, Check::Lift(_))), messages.len() * seeds);
    measurement.report.borrow_mut().settings.length = measurement.bench.settings.length.min(MOST_TOKENS);
    let columns = ["Character", "Message", "Seed", "Reply", "Fails", "Lift"];
    let mut replies = Table::new("Replies", &columns[..5 + usize::from(needs_lift)]);
    let mut verdicts = Table::new(
        "The judge's probability that the first character wins",
        &["Message", "Seed", "Heard first", "Heard second"],
    );
    let (mut passes, mut whole_passes, mut judged) =
        (vec![vec![0; checks.len()]; subjects.len()], vec![0; subjects.len()], Vec::new());
    let cells = messages.iter().flat_map(|message| {
        (0..*seeds as u64).map(move |offset| (message.as_str(), measurement.bench.settings.seed + offset))
    });
    for ((message, seed), done) in cells.zip(1..) {
        let answers =
            try_join_all(subjects.iter().map(|subject| answer(measurement, subject, message, seed, needs_lift)))
                .await?;
        for (index, Answer { text, is_cut_off, lift }) in answers.iter().enumerate() {
            let mut failed = Vec::new();
            for ((check, name), passes) in checks.iter().zip(&names).zip(&mut passes[index]) {
                if check.passes(text, *is_cut_off, *lift) { *passes += 1 } else { failed.push(name.as_str()) }
            }
            whole_passes[index] += usize::from(failed.is_empty());
            let row = [
                subjects[index].name.as_str().into(),
                message.into(),
                seed.into(),
                if *is_cut_off { format!("{text} [cut off]").into() } else { text.as_str().into() },
                failed.join("; ").into(),
                rounded(*lift).into(),
            ];
            replies.rows.push(row[..replies.columns.len()].to_vec());
        }
        if let Some((judge, quality)) = &judge {
            let texts = [answers[0].text.as_str(), &answers[1].text];
            let verdict =
                compare(measurement.bench.engine, &Opening::of_character(judge), message, texts, quality).await?;
            verdicts.rows.push(vec![
                message.into(),
                seed.into(),
                rounded(verdict.0[0]).into(),
                rounded(verdict.0[1]).into(),
            ]);
            judged.push(verdict);
        }
        measurement.show(done, total, |report| {
            let series = subjects.iter().zip(&passes).map(|(subject, passes)| Series {
                name: subject.name.clone(),
                points: passes.iter().map(|&passes| share(passes, done)).collect(),
            });
            let chart = Chart::new(
                "Pass rates",
                "Share that pass, with 95% intervals",
                [0.0, 1.0],
                names.clone(),
                series.collect(),
            );
            let rates = subjects
                .iter()
                .zip(&whole_passes)
                .map(|(subject, passes)| format!("{} passes every check in {passes} of {done} replies.", subject.name));
            (report.charts, report.findings) =
                if checks.is_empty() { Default::default() } else { (vec![chart], rates.collect()) };
            report.tables = [replies.clone()].into_iter().chain(judge.is_some().then(|| verdicts.clone())).collect();
            if let Some((judge, _)) = &judge {
                report.findings.push(judgement(judge, &subjects[0], &judged));
            }
        });
    }
    Ok(())
}
