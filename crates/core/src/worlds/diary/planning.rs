//! Puts a tool's call to the model, one argument at a time. It writes `measure, period, tool.`, and never any code.

use super::Diary;
use super::file::Measure;
use super::tools::{Call, Period, Tool};
use crate::worlds::data::numbers;
use crate::worlds::decision::{Asking, Decision, Examples, Narrowing, Offer};

const CALLS: Examples = &[
    ("How long do I usually sleep on Saturdays and Sundays?", "sleep, weekends, average."),
    ("What was my pulse yesterday?", "heart rate, yesterday, latest."),
    ("Have I been walking more this past week than before?", "steps, last 7 days, change."),
    ("My best night ever?", "sleep, all days, highest."),
    ("How many days in March was my bpm under 60?", "heart rate, March, days below."),
    ("How far did I walk altogether in the past month?", "steps, last 30 days, total."),
    ("Does my rest affect my pulse?", "sleep, all days, link."),
    ("Fewest steps of the past two weeks?", "steps, last 14 days, lowest."),
    ("How often did I get more than 8 hours on working days?", "sleep, weekdays, days above."),
];
/// The first step reads only so many, which shares the wait for them between two steps.
const FOR_MEASURE: usize = 4;
/// The likeness of what goes without saying: the whole diary, or that a spare number is a threshold.
const UNSAID: f32 = 0.7;
pub const YESTERDAY: &str = "yesterday";

fn measure_meanings(measure: Measure) -> [&'static str; 2] {
    [["sleep", "night"], ["steps", "walk"], ["heart rate", "pulse"]][measure as usize]
}

/// A tool's description. The embedder finds other words for the same.
fn tool_meanings(tool: Tool) -> &'static str {
    match tool {
        Tool::Average => "average, usually, typical, per day, per night, mean",
        Tool::Total => "total, altogether, add up, sum, combined",
        Tool::Highest => "highest, most, best, longest, peak, record",
        Tool::Lowest => "lowest, least, worst, shortest, fewest, slowest",
        Tool::Latest => "yesterday, last night, latest, most recent",
        Tool::Change => "change, trend, compared with, going up, getting better, than before",
        Tool::DaysAbove => "more than, above, over, exceed, at least",
        Tool::DaysBelow => "less than, below, under, fewer than, lower than",
        Tool::Link => "link, related, affect, go together, connection",
    }
}

fn period_meanings(period: Period) -> Vec<String> {
    let others: &[&str] = match period {
        Period::All => &["ever", "whole diary"],
        Period::Last(7) => &["past week"],
        Period::Last(14) => &["two weeks", "fortnight"],
        Period::Last(30) => &["past month"],
        Period::Weekends => &["Saturday", "Sunday"],
        Period::Weekdays => &["working days"],
        _ => &[],
    };
    let own = (period != Period::All).then(|| String::from(period).trim_start_matches("last ").into());
    others.iter().map(|&other| other.into()).chain(own).collect()
}

impl Diary {
    /// The usual ones, the diary's months, and so many days as the task names.
    pub(super) fn periods(&self) -> Vec<Period> {
        let named = numbers(&self.task).into_iter().filter(|days| days.fract() == 0.0 && (2.0..=366.0).contains(days));
        let mut lengths: Vec<_> = named.map(|days| days as u16).chain([7, 14, 30]).collect();
        lengths.sort();
        lengths.dedup();
        let others = [Period::Weekends, Period::Weekdays].into_iter().chain(self.days.months());
        [Period::All].into_iter().chain(lengths.into_iter().map(Period::Last)).chain(others).collect()
    }

    /// The task's numbers, less one mention of the period's length.
    fn thresholds(&self) -> Vec<f64> {
        let rest = match self.call.period {
            Some(Period::Last(days)) => {
                let mut words: Vec<_> = self.task.split_whitespace().collect();
                if let Some(place) = words.iter().position(|word| numbers(word) == [f64::from(days)]) {
                    words.remove(place);
                }
                words.join(" ")
            }
            _ => self.task.clone(),
        };
        numbers(&rest)
    }

    pub(super) fn plan(&self) -> Decision {
        let Call { tool, measure, period, .. } = self.call;
        let offer = |verb: &str, name: &str, reply: String| {
            Offer::new(&format!("{verb}[{name}]"), name).asked(&self.task, &reply)
        };
        let decide = |question, most, offers| {
            Decision::new(question, &self.task, Narrowing::Words { most, least: 0.0 }, offers).taught(CALLS)
        };
        let measures = |verb| {
            let others = self.days.measures().into_iter().filter(|&other| Some(other) != measure);
            others
                .map(|one| offer(verb, one.name(), format!("{},", one.name())).means(measure_meanings(one)))
                .collect::<Vec<_>>()
        };
        let Some(measure) = measure else {
            return decide("Which measure?", 3, measures("measure")).taught(&CALLS[..FOR_MEASURE]);
        };
        let Some(period) = period.map(String::from) else {
            let offer = |name: &str| offer("period", name, format!("{}, {name},", measure.name()));
            let period = |one| {
                offer(&String::from(one)).means(period_meanings(one)).standing((one == Period::All).then_some(UNSAID))
            };
            let latest = offer(YESTERDAY).means(tool_meanings(Tool::Latest).split(", "));
            return decide("Which period?", 3, self.periods().into_iter().map(period).chain([latest]).collect());
        };
        let (others, thresholds) = (measures("other"), self.thresholds());
        match tool {
            Some(Tool::Link) if !others.is_empty() => decide("With which other measure?", 2, others),
            Some(tool) if tool.counts_days() && !thresholds.is_empty() => {
                let start = format!("{}, {period}, {}", measure.name(), tool.name());
                let threshold = |number: &f64| offer("threshold", &number.to_string(), format!("{start} {number}."));
                let decision = Decision::new(
                    "Which threshold?",
                    &self.task,
                    Narrowing::None,
                    thresholds.iter().map(threshold).collect(),
                );
                decision.taught(CALLS).ruled("offered the task's numbers.")
            }
            _ => {
                let can_run = |tool: &Tool| match tool {
                    Tool::Latest => false,
                    Tool::Link => !others.is_empty(),
                    _ => !tool.counts_days() || !thresholds.is_empty(),
                };
                let tool = |tool: Tool| {
                    // A second measure in the task speaks for a link.
                    let second = others.iter().filter(|_| tool == Tool::Link).flat_map(|other| other.meanings.clone());
                    let meanings = tool_meanings(tool).split(", ").map(String::from).chain(second);
                    offer("tool", tool.name(), format!("{}, {period}, {}.", measure.name(), tool.name()))
                        .means(meanings)
                        .standing(tool.counts_days().then_some(UNSAID))
                };
                let decision = decide("Which tool?", 5, Tool::ALL.into_iter().filter(can_run).map(tool).collect());
                let rule = if thresholds.is_empty() { "left out the tools that need a number." } else { "" };
                decision.asked(Asking::Against("N/A".into())).ruled(rule)
            }
        }
    }
}
