//! A planner calls tools over a diary of sleep, steps and heart rate (openCHA, arXiv 2310.02374).

mod file;
mod planning;
mod tools;

use file::{Days, Measure};
pub use file::{DiaryError, EXAMPLE, MOST_FILE_BYTES, read};
use planning::YESTERDAY;
use serde::{Deserialize, Serialize};
use tools::{Call, Period, Tool};

use super::data::{self, Dice, Own, WorldError, numbers};
use super::{Decision, Drawing, Effect, Layout, Outcome, Rules, Setting, Tile};

/// For each tool, wordings of a drawn task.
const TASKS: [&[&str]; 9] = [
    &["What was my average {measure} {period}?", "What is my {measure} usually like {period}?"],
    &["Add up my {measure} {period}.", "What was my total {measure} {period}?"],
    &["When was my {measure} highest {period}?", "What is my record for {measure} {period}?"],
    &["When was my {measure} lowest {period}?"],
    &["What does the diary say of my {measure} yesterday?"],
    &["Did my {measure} go up or down {period}?", "Is there a trend in my {measure} {period}?"],
    &["How many days {period} was my {measure} above {threshold}?"],
    &["How often was my {measure} under {threshold} {period}?"],
    &["Is there a link between my {measure} and my {other} {period}?"],
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diary {
    days: Own<Days>,
    task: String,
    goal: Option<Call>,
    call: Call,
}

fn draw(days: &Days, dice: &mut Dice) -> (String, Call) {
    let measures = dice.shuffled(days.measures());
    let (measure, other) = (measures[0], measures.get(1).copied());
    let is_sensible = |tool: &Tool| match tool {
        Tool::Total => measure != Measure::HeartRate,
        Tool::Link => other.is_some(),
        _ => true,
    };
    let tool = *dice.pick(&Vec::from_iter(Tool::ALL.into_iter().filter(is_sensible)));
    let periods =
        [Period::Last(7), Period::Last(14), Period::Last(30), Period::All, Period::Weekends, Period::Weekdays];
    let period = *dice.pick(&periods[..if tool == Tool::Change { 3 } else { 6 }]);
    let threshold = *dice.pick(&[[6.5, 8.0], [6000.0, 9000.0], [62.0, 66.0]][measure as usize]);
    let name = |measure: Measure| if measure == Measure::Steps { "step count" } else { measure.name() };
    let task =
        dice.pick(TASKS[tool as usize]).replace("{measure}", name(measure)).replace("{other}", other.map_or("", name));
    let task = task.replace("{period}", &period.phrase()).replace("{threshold}", &threshold.to_string());
    (task, Call { tool: Some(tool), measure: Some(measure), other, period: Some(period), threshold: Some(threshold) })
}

impl Diary {
    pub fn new(setting: &Setting, task: &mut String, dice: &mut Dice) -> Result<Self, WorldError> {
        let days = Own::<Days>::read(&setting.data)?;
        let goal = data::goal(&setting.goal, task, || draw(&days, dice), |_| None)?;
        if goal.is_some_and(|goal| days.answer(goal).is_none()) {
            return Err(WorldError {
                field: "goal",
                cause: "it needs a tool, and each of that tool's arguments".into(),
            });
        }
        Ok(Self { days, task: task.clone(), goal, call: Call::default() })
    }

    fn written(&self) -> String {
        let Call { tool, measure, other, period, threshold } = self.call;
        let other = other.filter(|_| tool == Some(Tool::Link)).map(|other| other.name().into());
        let threshold = threshold.filter(|_| tool.is_some_and(Tool::counts_days)).map(|number| number.to_string());
        let arguments = [measure.map(|one| one.name().into()), other, period.map(String::from), threshold];
        format!("{}({})", tool.map_or("…", Tool::name), Vec::from_iter(arguments.into_iter().flatten()).join(", "))
    }
}

impl Rules for Diary {
    fn turn(&self) -> Option<usize> {
        self.days.answer(self.call).is_none().then_some(0)
    }

    fn decision(&self, _: bool) -> Option<Decision> {
        Some(self.plan())
    }

    fn apply(&mut self, verb: &str, object: &str) -> Option<Effect> {
        let measure = || self.days.measures().into_iter().find(|measure| measure.name().eq_ignore_ascii_case(object));
        let call = &mut self.call;
        match verb {
            "measure" => (call.measure, call.other) = (Some(measure()?), None),
            "other" => call.other = Some(measure().filter(|&other| Some(other) != call.measure)?),
            "period" if object == YESTERDAY => (call.tool, call.period) = (Some(Tool::Latest), None),
            "period" => call.period = Some(object.to_owned().try_into().ok()?),
            "tool" => call.tool = Some(Tool::ALL.into_iter().find(|tool| tool.name().eq_ignore_ascii_case(object))?),
            "threshold" => call.threshold = Some(*numbers(object).first()?),
            _ => return None,
        }
        let answer = self.days.answer(self.call).map(|answer| answer.sentence);
        Some(answer.unwrap_or_else(|| format!("Chose {object}.")).into())
    }

    fn outcome(&self) -> Option<Outcome> {
        let (goal, given) = (self.goal?, self.days.answer(self.call));
        let wanted = self.days.answer(goal)?;
        let measures = |call: Call| {
            let mut both =
                [call.measure, call.other.filter(|_| call.tool == Some(Tool::Link))].map(|one| one.map(Measure::name));
            both.sort();
            both
        };
        // Two measures can be linked in either order, which rounds differently.
        let rounded = |figure: Option<f64>| figure.map(|figure| (figure * 1e6).round());
        let is_same = given.is_some_and(|given| rounded(given.figure) == rounded(wanted.figure));
        let checks = [self.call.tool == goal.tool, is_same && measures(self.call) == measures(goal)];
        Some(Outcome::of(checks, format!("The right answer: {}", wanted.sentence)))
    }

    fn result(&self) -> String {
        self.days.answer(self.call).map_or_else(|| "No tool was run.".into(), |answer| answer.sentence)
    }

    fn draw(&self) -> Drawing {
        let Call { tool, measure, other, period, threshold } = self.call;
        let chip =
            |verb: &str, name: &str, is_marked| Tile::new("", name).marked(is_marked).does(format!("{verb}[{name}]"));
        let measures =
            |verb, chosen| self.days.measures().into_iter().map(move |one| chip(verb, one.name(), chosen == Some(one)));
        let periods = self.periods().into_iter().map(|one| chip("period", &String::from(one), period == Some(one)));
        let number = Tile::new("", "Threshold").detail(threshold.map(|one| one.to_string()).unwrap_or_default());
        let answer = self.days.answer(self.call).map(|answer| Tile::new("", answer.sentence));
        let whose = if self.days.is_own() { "Your diary" } else { "A made-up diary" };
        let call = tool.map(|_| format!(" · {}", self.written())).unwrap_or_default();
        let place = format!("{whose}, {} days{call}", self.days.0.len());
        let drawing = Drawing::at(place)
            .with("From the tool", Layout::Lines, answer)
            .with("Measure", Layout::Chips, measures("measure", measure))
            .with("Period", Layout::Chips, periods)
            .with("Tool", Layout::Chips, Tool::ALL.map(|one| chip("tool", one.name(), tool == Some(one))))
            .with("Other measure", Layout::Chips, measures("other", other).filter(|_| tool == Some(Tool::Link)))
            .with("", Layout::Lines, tool.is_some_and(Tool::counts_days).then(|| number.types("threshold[")));
        Drawing { chart: self.days.chart(self.call), ..drawing }
    }
}
