//! The diary's tools. They do all the arithmetic, and word every figure.

use chrono::{Datelike, Month, NaiveDate};
use serde::{Deserialize, Serialize};

use super::file::{Day, Days, Measure};
use crate::lab::statistics::{self, spread};
use crate::report::{Chart, Point, Series, Shape};

/// A longer period is charted as means of several days.
const MOST_POINTS: usize = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tool {
    Average,
    Total,
    Highest,
    Lowest,
    Latest,
    Change,
    #[serde(rename = "days above")]
    DaysAbove,
    #[serde(rename = "days below")]
    DaysBelow,
    Link,
}

impl Tool {
    pub const ALL: [Self; 9] = [
        Self::Average,
        Self::Total,
        Self::Highest,
        Self::Lowest,
        Self::Latest,
        Self::Change,
        Self::DaysAbove,
        Self::DaysBelow,
        Self::Link,
    ];

    pub fn name(self) -> &'static str {
        ["average", "total", "highest", "lowest", "latest", "change", "days above", "days below", "link"][self as usize]
    }

    pub fn counts_days(self) -> bool {
        matches!(self, Self::DaysAbove | Self::DaysBelow)
    }
}

/// It counts back from the diary's last day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Period {
    All,
    Last(u16),
    Weekends,
    Weekdays,
    /// The latest month of that name.
    Month(Month),
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        match period {
            Period::All => "all days".into(),
            Period::Last(days) => format!("last {days} days"),
            Period::Weekends => "weekends".into(),
            Period::Weekdays => "weekdays".into(),
            Period::Month(month) => month.name().into(),
        }
    }
}

impl TryFrom<String> for Period {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let days = name.strip_prefix("last ").and_then(|rest| rest.strip_suffix(" days")?.parse().ok());
        let named = [Self::All, Self::Weekends, Self::Weekdays].into_iter().find(|&one| String::from(one) == name);
        (days.filter(|&days| days > 0).map(Self::Last).or(named).or(name.parse().ok().map(Self::Month)))
            .ok_or("a period is “all days”, “last N days”, “weekends”, “weekdays” or a month")
    }
}

impl Period {
    /// As it stands in a sentence.
    pub fn phrase(self) -> String {
        let preposition = match self {
            Self::All => return "over the whole diary".into(),
            Self::Last(_) => "in the",
            Self::Weekends => "at",
            Self::Weekdays => "on",
            Self::Month(_) => "in",
        };
        format!("{preposition} {}", String::from(self))
    }

    fn holds(self, date: NaiveDate, last: NaiveDate) -> bool {
        let is_weekend = date.weekday().number_from_monday() > 5;
        let months = |date: NaiveDate| date.year() * 12 + date.month() as i32;
        match self {
            Self::All => true,
            Self::Last(days) => (0..days.into()).contains(&(last - date).num_days()),
            Self::Weekends => is_weekend,
            Self::Weekdays => !is_weekend,
            Self::Month(month) => date.month() == month.number_from_month() && months(last) - months(date) < 12,
        }
    }
}

/// A call of a tool, which may still lack its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Call {
    pub tool: Option<Tool>,
    pub measure: Option<Measure>,
    /// The second measure of a link.
    pub other: Option<Measure>,
    pub period: Option<Period>,
    pub threshold: Option<f64>,
}

pub struct Answer {
    /// Nothing, where the period has too few readings.
    pub figure: Option<f64>,
    pub sentence: String,
}

fn mean(readings: &[(NaiveDate, f64)]) -> Option<f64> {
    (!readings.is_empty()).then(|| readings.iter().map(|(_, value)| value).sum::<f64>() / readings.len() as f64)
}

/// Pearson's. Nothing for fewer than three pairs, or where one side never varies.
fn correlation(pairs: &[(f64, f64)]) -> Option<f64> {
    let (first, second): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    (pairs.len() > 2 && spread(&first) * spread(&second) > 1e-9).then(|| statistics::correlation(&first, &second))
}

fn amount(measure: Measure, value: f64) -> String {
    format!("{value:.*} {}", usize::from(measure != Measure::Steps && value.fract() != 0.0), measure.unit())
}

impl Days {
    fn last(&self) -> NaiveDate {
        self.0.last().map(Day::date).unwrap_or_default()
    }

    fn within(&self, period: Period, last: NaiveDate) -> impl Iterator<Item = &Day> {
        self.0.iter().filter(move |day| period.holds(day.date(), last))
    }

    fn readings(&self, measure: Measure, period: Period, last: NaiveDate) -> Vec<(NaiveDate, f64)> {
        self.within(period, last).filter_map(|day| Some((day.date(), day.reading(measure)?))).collect()
    }

    /// Those that have readings.
    pub fn measures(&self) -> Vec<Measure> {
        Measure::ALL.into_iter().filter(|&measure| self.0.iter().any(|day| day.reading(measure).is_some())).collect()
    }

    /// Those of the last year that have readings, the earliest first.
    pub fn months(&self) -> impl Iterator<Item = Period> {
        let numbers = (0..12).map(|later| (self.last().month() as u8 + later) % 12 + 1);
        let months = numbers.filter_map(|number| Month::try_from(number).ok()).map(Period::Month);
        months.filter(|&month| self.within(month, self.last()).next().is_some())
    }

    /// Nothing, while the call lacks an argument.
    pub fn answer(&self, call: Call) -> Option<Answer> {
        let (tool, measure) = (call.tool?, call.measure?);
        let period = if tool == Tool::Latest { Period::All } else { call.period? };
        let (readings, name, when) = (self.readings(measure, period, self.last()), measure.name(), period.phrase());
        let (amount, count) = (|value| amount(measure, value), readings.len());
        let on_day = |found: Option<&(NaiveDate, f64)>, when: &str| {
            let (date, value) = found?;
            let date = date.format("%A %-d %B %Y");
            Some((*value, format!("The {} reading of {name}{when} is {}, on {date}.", tool.name(), amount(*value))))
        };
        let by_value = |a: &&(NaiveDate, f64), b: &&(NaiveDate, f64)| a.1.total_cmp(&b.1);
        let found = match tool {
            Tool::Average => mean(&readings).map(|mean| {
                (mean, format!("The average {when} is {}, from {count} readings of {name}.", amount(mean)))
            }),
            Tool::Total => mean(&readings).map(|_| readings.iter().map(|(_, value)| value).sum()).map(|total| {
                (total, format!("The total {when} is {}, from {count} readings of {name}.", amount(total)))
            }),
            Tool::Highest => on_day(readings.iter().max_by(by_value), &format!(" {when}")),
            Tool::Lowest => on_day(readings.iter().min_by(by_value), &format!(" {when}")),
            Tool::Latest => on_day(readings.last(), ""),
            Tool::Change => self.change(measure, period, &readings),
            Tool::DaysAbove | Tool::DaysBelow => {
                let (threshold, is_above) = (call.threshold?, tool == Tool::DaysAbove);
                let passes = |value: f64| if is_above { value > threshold } else { value < threshold };
                let (days, side) = (readings.iter().filter(|(_, value)| passes(*value)).count(), &tool.name()[5..]);
                let sentence = format!("{days} of {count} readings of {name} {when} are {side} {}.", amount(threshold));
                (count > 0).then_some((days as f64, sentence))
            }
            Tool::Link => {
                let (other, days) = (call.other?, self.within(period, self.last()));
                let pairs: Vec<_> = days.filter_map(|day| day.reading(measure).zip(day.reading(other))).collect();
                correlation(&pairs).map(|found| {
                    let between = format!("The correlation of {name} and {} {when} is {found:.2}", other.name());
                    (found, format!("{between}, on a scale from -1 to 1, from {} days.", pairs.len()))
                })
            }
        };
        let (figure, sentence) = found.unzip();
        let lack = || format!("The diary has too few readings of {name} {when} for that.");
        Some(Answer { figure, sentence: sentence.unwrap_or_else(lack) })
    }

    /// Some last days against as many before them. Any other period's second half against its first.
    fn change(&self, measure: Measure, period: Period, readings: &[(NaiveDate, f64)]) -> Option<(f64, String)> {
        let (before, after, [then, now]) = if let Period::Last(days) = period {
            let earlier = self.readings(measure, period, self.last().checked_sub_days(chrono::Days::new(days.into()))?);
            (mean(&earlier)?, mean(readings)?, [format!("in the {days} days before"), period.phrase()])
        } else {
            let (first, second) = readings.split_at(readings.len() / 2);
            let now = format!("in the second half of the readings {}", period.phrase());
            (mean(first)?, mean(second)?, ["in the first".into(), now])
        };
        let [before_words, after_words] = [before, after].map(|value| amount(measure, value));
        let sentence =
            format!("The average of {} is {after_words} {now}, against {before_words} {then}.", measure.name());
        Some((after - before, sentence))
    }

    /// The readings that a call is about, as far as it is known.
    pub fn chart(&self, call: Call) -> Option<Chart> {
        let measure = call.measure.or(self.measures().first().copied())?;
        let period = match (call.tool, call.period) {
            (Some(Tool::Change), Some(Period::Last(days))) => Period::Last(days.saturating_mul(2)),
            (_, period) => period.unwrap_or(Period::Last(14)),
        };
        let readings = self.readings(measure, period, self.last());
        let joined = readings.len().div_ceil(MOST_POINTS).max(1);
        let (scale, unit) = if measure == Measure::Steps { (1000.0, "thousand steps") } else { (1.0, measure.unit()) };
        let points: Vec<_> =
            readings.chunks(joined).filter_map(|days| Some(Point::exactly(mean(days)? / scale))).collect();
        let label = |days: &[(NaiveDate, f64)]| days[0].0.format("%-d %b").to_string();
        let axis = if joined > 1 { format!("In {unit}, as means of {joined} days") } else { format!("In {unit}") };
        let title = crate::base::text::capitalized(&format!("{} {}", measure.name(), period.phrase()));
        let (labels, start) = (readings.chunks(joined).map(label).collect(), points.first()?.score);
        let chart =
            Chart::new(&title, &axis, [start, start + 1.0], labels, vec![Series { name: String::new(), points }]);
        let chart = Chart { shape: Shape::Lines, ..chart };
        let figure = self.answer(call).and_then(|answer| answer.figure);
        Some(match (call.tool, call.threshold, figure) {
            (Some(tool), Some(threshold), _) if tool.counts_days() => chart.against(threshold / scale, "threshold"),
            (Some(Tool::Average), _, Some(mean)) => chart.against(mean / scale, "average"),
            _ => chart,
        })
    }
}
