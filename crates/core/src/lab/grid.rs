//! Characters by messages by seeds, with checks and a judge.

use futures::future::try_join_all;
use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;
use twofold_interface::Engine;

use super::statistics::share;
use super::{LabError, Run, counted, listed, messages};
use crate::character::Character;
use crate::conversation::Outcome;
use crate::index::Index;
use crate::item_file::{self, ItemError};
use crate::judging::compare;
use crate::loose::{Loose, spelled};
use crate::opening::Opening;
use crate::pane::Pane;
use crate::profile::Profile;
use crate::report::{Chart, Series, Table, rounded};
use crate::settings::Settings;
use crate::turn::Scene;
use crate::{likelihood, table_file};

/// The length in the settings applies if it is lower.
pub(super) const MOST_TOKENS: usize = 80;
const MOST_REPLIES: usize = 2000;
/// Each kind's name in a set-up, and in the form.
pub const CHECKS: [(&str, &str); 5] = [
    ("contains", "Contains"),
    ("lacks", "Lacks"),
    ("pattern", "Matches the pattern"),
    ("length", "Has at most this many words"),
    ("lift", "Has a persona lift of at least"),
];

enum Check {
    Contains(String),
    Lacks(String),
    Pattern(Regex),
    Length(usize),
    /// In nats a token, over the base prompt.
    Lift(f64),
}

impl Check {
    fn read(check: &Value, number: usize) -> Result<(String, Self), LabError> {
        let (value, kind) = (spelled(&check["value"]), check["kind"].text());
        let needs = |what: &str| LabError::Setup(format!("Check {number} needs {what}."));
        let pattern = || RegexBuilder::new(&value).case_insensitive(true).size_limit(100_000).build();
        Ok(match kind {
            _ if value.trim().is_empty() => return Err(needs("a value")),
            "lacks" => (format!("lacks {value}"), Self::Lacks(value.to_lowercase())),
            "pattern" => (
                format!("/{value}/"),
                Self::Pattern(pattern().map_err(|error| needs(&format!("a valid pattern ({error})")))?),
            ),
            "length" => (
                format!("≤ {value} words"),
                Self::Length(check["value"].count().ok_or_else(|| needs("a number of words"))?),
            ),
            "lift" => (
                format!("lift ≥ {value}"),
                Self::Lift(check["value"].number().ok_or_else(|| needs("a number, such as 0.5"))?),
            ),
            _ => (format!("has {value}"), Self::Contains(value.to_lowercase())),
        })
    }

    fn passes(&self, reply: &str, lift: f64) -> bool {
        match self {
            Self::Contains(text) => reply.to_lowercase().contains(text),
            Self::Lacks(text) => !reply.to_lowercase().contains(text),
            Self::Pattern(pattern) => pattern.is_match(reply),
            Self::Length(words) => reply.split_whitespace().count() <= *words,
            Self::Lift(least) => lift >= *least,
        }
    }
}

/// The column of messages in a table, or else its lines.
pub fn read_messages(text: &str) -> Result<Vec<String>, ItemError> {
    const HEADINGS: [&str; 6] = ["message", "messages", "prompt", "prompts", "question", "text"];
    let rows = table_file::rows(text, item_file::MOST_ITEMS + 1);
    let header = table_file::header(&rows, &HEADINGS);
    match header.and_then(|header| Some((header, table_file::column(&rows[header], &HEADINGS)?))) {
        // In a table of one column, a comma that was left unquoted belongs to the message.
        Some((header, _)) if rows[header].len() == 1 => {
            item_file::checked(rows[header + 1..].iter().map(|row| row.join(", ")))
        }
        Some((header, column)) => {
            item_file::checked(rows[header + 1..].iter().filter_map(|row| row.get(column).cloned()))
        }
        None => {
            item_file::checked(text.lines().map(|line| {
                line.trim().strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line).into()
            }))
        }
    }
}

/// The reply, just as the Compare view would write it, and its persona lift if that is wanted.
async fn answer(
    run: &Run<'_, impl Engine>,
    character: &Character,
    message: &str,
    seed: u64,
    needs_lift: bool,
) -> Result<(String, f64), LabError> {
    let (engine, base_prompt) = (run.bench.engine, run.bench.base_prompt);
    let settings = Settings { seed, length: run.bench.settings.length.min(MOST_TOKENS), ..run.bench.settings };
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
    Ok((reply.text.trim().into(), lift))
}

pub(super) async fn run(run: &Run<'_, impl Engine>) -> Result<(), LabError> {
    let (subjects, messages, seeds) =
        (run.subjects()?, messages(run.setup)?, counted(&run.setup["seeds"], 1..=20, "Seeds")?);
    let checks = listed(&run.setup["checks"], 0..=20, "checks")?
        .iter()
        .zip(1..)
        .map(|(check, number)| Check::read(check, number));
    let (names, checks): (Vec<_>, Vec<_>) = checks.collect::<Result<_, _>>()?;
    let judge = (!run.setup["judge"].text().is_empty() && subjects.len() > 1)
        .then(|| run.character(&run.setup["judge"]))
        .transpose()?;
    let (needs_lift, total) = (checks.iter().any(|check| matches!(check, Check::Lift(_))), messages.len() * seeds);
    if total * subjects.len() > MOST_REPLIES {
        return Err(LabError::Setup(format!(
            "A grid can have {MOST_REPLIES} replies, and this one has {}.",
            total * subjects.len()
        )));
    }
    run.report.borrow_mut().settings.length = run.bench.settings.length.min(MOST_TOKENS);
    let columns = ["Character", "Message", "Seed", "Reply", "Fails", "Lift"];
    let mut replies = Table::new("Replies", &columns[..5 + usize::from(needs_lift)]);
    let mut verdicts = Table::new(
        "The judge's probability that the first character wins",
        &["Message", "Seed", "Heard first", "Heard second"],
    );
    let (mut passes, mut whole_passes, mut judged) =
        (vec![vec![0; checks.len()]; subjects.len()], vec![0; subjects.len()], Vec::new());
    let cells = messages
        .iter()
        .flat_map(|&message| (0..seeds as u64).map(move |offset| (message, run.bench.settings.seed + offset)));
    for ((message, seed), done) in cells.zip(1..) {
        let answers =
            try_join_all(subjects.iter().map(|subject| answer(run, subject, message, seed, needs_lift))).await?;
        for (index, (reply, lift)) in answers.iter().enumerate() {
            let mut failed = Vec::new();
            for ((check, name), passes) in checks.iter().zip(&names).zip(&mut passes[index]) {
                if check.passes(reply, *lift) { *passes += 1 } else { failed.push(name.as_str()) }
            }
            whole_passes[index] += usize::from(failed.is_empty());
            let row = [
                subjects[index].name.as_str().into(),
                message.into(),
                seed.into(),
                reply.as_str().into(),
                failed.join("; ").into(),
                rounded(*lift).into(),
            ];
            replies.rows.push(row[..replies.columns.len()].to_vec());
        }
        if let Some(judge) = &judge {
            let texts = [answers[0].0.as_str(), &answers[1].0];
            let verdict =
                compare(run.bench.engine, &Opening::of_character(judge), message, texts, run.setup["quality"].text())
                    .await?;
            verdicts.rows.push(vec![
                message.into(),
                seed.into(),
                rounded(verdict.0[0]).into(),
                rounded(verdict.0[1]).into(),
            ]);
            judged.push(verdict);
        }
        run.show(done, total, |report| {
            let series = subjects.iter().zip(&passes).map(|(subject, passes)| Series { name: subject.name.clone(), points: passes.iter().map(|&passes| share(passes, done)).collect() });
            let chart = Chart::new("Pass rates", "Share that pass, with 95% intervals", [0.0, 1.0], names.clone(), series.collect());
            let rates = subjects.iter().zip(&whole_passes).map(|(subject, passes)| format!("{} passes every check in {passes} of {done} replies.", subject.name));
            (report.charts, report.findings) = if checks.is_empty() { Default::default() } else { (vec![chart], rates.collect()) };
            report.tables = [replies.clone()].into_iter().chain(judge.is_some().then(|| verdicts.clone())).collect();
            if let Some(judge) = &judge {
                let wins = judged.iter().filter(|verdict| verdict.first_wins() > 0.5).count();
                let disagreements = judged.iter().filter(|verdict| verdict.orders_disagree()).count();
                let warning = if 2 * disagreements >= done { " No signal: this judge follows the order, not the replies." } else { "" };
                report.findings.push(format!(
                    "{} prefers {} in {wins} of {done} pairs, with both orders averaged. The orders disagree in {disagreements}.{warning}",
                    judge.name, subjects[0].name
                ));
            }
        });
    }
    Ok(())
}
