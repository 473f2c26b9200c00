//! A diary's days, and the CSV file that they come from.

use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::base::text::{shorten, words};
use crate::formats::table_file;
use crate::worlds::data::{Data, require};

/// Made-up readings.
pub const EXAMPLE: &str = include_str!("../../../../../public/data/worlds/diary.csv");
pub const MOST_FILE_BYTES: usize = 2_000_000;
/// Ten years.
const MOST_DAYS: usize = 3660;
const DATE_HEADINGS: [&str; 3] = ["date", "day", "timestamp"];
const GAPS: [&str; 6] = ["", "-", "na", "n/a", "nan", "null"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DiaryError {
    #[error("It needs a header with a column “date”, and one or more of “sleep”, “steps” and “heart rate”.")]
    NoHeader,
    #[error("It has no readings under its header.")]
    Empty,
    #[error("It is over the limit of {MOST_DAYS} days or {} MB.", MOST_FILE_BYTES / 1_000_000)]
    TooLong,
    #[error("“{0}” is no date. Write dates as 2026-06-30.")]
    Date(String),
    #[error("A row has readings, but no date.")]
    NoDate,
    #[error("Its dates could have the day or the month first. Write them as 2026-06-30.")]
    AmbiguousDates,
    #[error("{0} has two rows. Give one for each day.")]
    Twice(NaiveDate),
    #[error("“{cell}”, on {date}, is no figure for {measure} in {unit}.")]
    Figure { cell: String, date: NaiveDate, measure: &'static str, unit: &'static str },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    #[serde(rename = "sleep")]
    Sleep,
    #[serde(rename = "steps")]
    Steps,
    #[serde(rename = "heart rate")]
    HeartRate,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Sleep, Self::Steps, Self::HeartRate];

    pub fn name(self) -> &'static str {
        ["sleep", "steps", "heart rate"][self as usize]
    }

    pub fn unit(self) -> &'static str {
        ["hours", "steps", "beats a minute"][self as usize]
    }

    fn is_possible(self, value: f64) -> bool {
        (0.0..=[24.0, 500_000.0, 300.0][self as usize]).contains(&value)
    }

    /// Words of a column's heading.
    fn headings(self) -> &'static [&'static str] {
        [&["sleep", "asleep", "slept"][..], &["steps", "step"], &["heart", "heartrate", "pulse", "bpm", "hr", "rhr"]]
            [self as usize]
    }

    fn read(self, cell: &str) -> Option<f64> {
        if let (Self::Sleep, Some((hours, minutes))) = (self, cell.split_once(':')) {
            let minutes = minutes.split(':').next()?.parse::<u8>().ok().filter(|&minutes| minutes < 60)?;
            return Some(f64::from(hours.parse::<u8>().ok()?) + f64::from(minutes) / 60.0);
        }
        let groups: Vec<_> = cell.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
        // Nobody takes a thousandth of a step, or sleeps a thousand hours.
        let is_grouped = self == Self::Steps && groups[1..].iter().all(|group| group.len() == 3);
        if is_grouped { groups.concat() } else { cell.replace(',', ".") }.parse().ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Date(pub NaiveDate);

impl From<Date> for String {
    fn from(date: Date) -> Self {
        date.0.to_string()
    }
}

impl TryFrom<String> for Date {
    type Error = chrono::ParseError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// Its readings are in the order of [`Measure::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Day(pub Date, pub [Option<f64>; 3]);

impl Day {
    pub fn date(&self) -> NaiveDate {
        self.0.0
    }

    pub fn reading(&self, measure: Measure) -> Option<f64> {
        self.1[measure as usize]
    }
}

/// The earliest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Days(pub Vec<Day>);

impl Data for Days {
    fn built_in() -> &'static Self {
        static DAYS: LazyLock<Days> = LazyLock::new(|| read(EXAMPLE).expect("the example is valid"));
        &DAYS
    }

    fn check(&self) -> Result<(), String> {
        let is_possible = |day: &Day| {
            Measure::ALL.iter().all(|&measure| day.reading(measure).is_none_or(|value| measure.is_possible(value)))
        };
        let has_readings = self.0.iter().any(|day| day.1.iter().any(Option::is_some));
        require(has_readings && self.0.len() <= MOST_DAYS, format!("it needs readings, of up to {MOST_DAYS} days"))?;
        require(self.0.is_sorted_by(|one, next| one.0 < next.0), "the days must be in order, each once")?;
        require(self.0.iter().all(is_possible), "a reading is out of range")
    }
}

/// `with_slashes` is the format for a date such as 01/02/2026, which alone could be read in two ways.
fn date(cell: &str, with_slashes: &str) -> Option<NaiveDate> {
    let year_first = cell.get(..4).is_some_and(|year| year.bytes().all(|digit| digit.is_ascii_digit()));
    let formats: &[&str] = match year_first {
        true => &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"],
        false => &[
            "%d.%m.%Y",
            "%d %B %Y",
            "%d-%B-%Y",
            "%B %d, %Y",
            "%B %d %Y",
            with_slashes,
            &with_slashes.replace('/', "-"),
        ],
    };
    // A time of day may follow.
    let (date, _) = formats.iter().find_map(|format| NaiveDate::parse_and_remainder(cell, format).ok())?;
    if date.year() < 100 { date.with_year(date.year() + 2000) } else { Some(date) }
}

fn dates(cells: &[&str]) -> Result<Vec<NaiveDate>, DiaryError> {
    if cells.contains(&"") {
        return Err(DiaryError::NoDate);
    }
    let read = |format| -> Result<Vec<_>, _> {
        cells.iter().map(|cell| date(cell, format).ok_or_else(|| DiaryError::Date(shorten(cell, 30)))).collect()
    };
    match (read("%d/%m/%Y"), read("%m/%d/%Y")) {
        (Ok(day_first), Ok(month_first)) if day_first != month_first => Err(DiaryError::AmbiguousDates),
        (day_first, month_first) => day_first.or(month_first),
    }
}

pub fn read(text: &str) -> Result<Days, DiaryError> {
    if text.len() > MOST_FILE_BYTES {
        return Err(DiaryError::TooLong);
    }
    let rows = table_file::rows(text, MOST_DAYS + 2);
    let column = |row: &[String], headings: &[&str], taken: &[Option<usize>]| {
        let has = |heading: &&str| {
            (0..row.len())
                .find(|&place| !taken.contains(&Some(place)) && words(&row[place]).iter().any(|word| word == heading))
        };
        headings.iter().find_map(has)
    };
    let header = |(place, row): (usize, &Vec<String>)| {
        let date = column(row, &DATE_HEADINGS, &[])?;
        // Sleep comes first, so that “sleep (hr)” is not taken for a heart rate.
        let mut taken = vec![Some(date)];
        let measures =
            Measure::ALL.map(|measure| column(row, measure.headings(), &taken).inspect(|&own| taken.push(Some(own))));
        measures.iter().any(Option::is_some).then_some((place, date, measures))
    };
    let (header, date_column, columns) =
        rows.iter().enumerate().take(11).find_map(header).ok_or(DiaryError::NoHeader)?;
    let (headings, rows) = (&rows[header], &rows[header + 1..]);
    if rows.len() > MOST_DAYS {
        return Err(DiaryError::TooLong);
    }
    let in_minutes = |column: usize| words(&headings[column]).iter().any(|word| word.starts_with("min"));
    let mut days = Vec::new();
    let cells: Vec<_> = rows.iter().map(|row| row.get(date_column).map_or("", String::as_str)).collect();
    for (row, date) in rows.iter().zip(dates(&cells)?) {
        let mut readings = [None; 3];
        for (measure, column) in Measure::ALL.into_iter().zip(columns).filter_map(|(one, column)| Some((one, column?)))
        {
            let Some(cell) = row.get(column).filter(|cell| !GAPS.contains(&cell.to_lowercase().as_str())) else {
                continue;
            };
            let scale = if measure == Measure::Sleep && in_minutes(column) && !cell.contains(':') { 60.0 } else { 1.0 };
            let refusal =
                || DiaryError::Figure { cell: shorten(cell, 30), date, measure: measure.name(), unit: measure.unit() };
            let value = measure.read(cell).map(|value| value / scale).filter(|&value| measure.is_possible(value));
            readings[measure as usize] = Some(value.ok_or_else(refusal)?);
        }
        days.extend(readings.iter().any(Option::is_some).then_some(Day(Date(date), readings)));
    }
    days.sort_by_key(Day::date);
    match days.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(DiaryError::Twice(pair[0].date())),
        None if days.is_empty() => Err(DiaryError::Empty),
        None => Ok(Days(days)),
    }
}
