//! Draws a chart as SVG, the same for the page and for a file.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Table, rounded};
use crate::base::text::{escape, shorten};

/// Narrow, so that its text is legible on a phone.
const WIDTH: f64 = 350.0;
const LINE: f64 = 18.0;
/// Each stands out on white and on the dark theme's grey. The marks differ too.
const COLOURS: [&str; 6] = ["#c8641b", "#2b86c5", "#3d9660", "#a866c9", "#cf4f70", "#8a867c"];
const MARKS: [&str; 4] =
    ["m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "m-4-4h8v8h-8z", "m0-5.5 5.5 10h-11z", "m0-6 6 6-6 6-6-6z"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    pub shape: Shape,
    /// One for each point of a series.
    pub labels: Vec<String>,
    pub series: Vec<Series>,
    /// What the axis of values says. It spans at least `range`.
    pub axis: String,
    pub range: [f64; 2],
    /// A dashed line, such as chance, with its name.
    pub reference: Option<(f64, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// A row for each label.
    #[default]
    Rows,
    /// The labels are turns, from left to right.
    Lines,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub points: Vec<Point>,
}

/// A value with its 95% interval, which may have no width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub score: f64,
    pub low: f64,
    pub high: f64,
}

impl Point {
    pub fn exactly(score: f64) -> Self {
        Self { score, low: score, high: score }
    }

    pub fn includes(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="currentColor">{}</text>"#, escape(words))
}

fn stroke(points: &[(f64, f64)], colour: &str, style: &str) -> String {
    let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    format!(r#"<polyline points="{}" fill="none" stroke="{colour}" {style}/>"#, points.join(" "))
}

fn colour(series: usize) -> &'static str {
    COLOURS[series % COLOURS.len()]
}

fn mark(series: usize, (x, y): (f64, f64)) -> String {
    format!(r#"<path d="M{x:.1} {y:.1}{}" fill="{}"/>"#, MARKS[series % MARKS.len()], colour(series))
}

impl Chart {
    pub fn new(title: &str, axis: &str, range: [f64; 2], labels: Vec<String>, series: Vec<Series>) -> Self {
        Self { title: title.into(), axis: axis.into(), range, labels, series, ..Self::default() }
    }

    pub fn against(self, value: f64, name: &str) -> Self {
        Self { reference: Some((value, name.into())), ..self }
    }

    pub fn table(&self) -> Table {
        let has_intervals = self.series.iter().flat_map(|series| &series.points).any(|point| point.low < point.high);
        let width = if has_intervals { 5 } else { 3 };
        let columns = ["Series", if self.shape == Shape::Lines { "Turn" } else { "Item" }, "Value", "Low", "High"];
        let mut table = Table::new(&self.title, &columns[..width]);
        for Series { name, points } in &self.series {
            for (label, point) in self.labels.iter().zip(points) {
                let figures = [point.score, point.low, point.high].map(|figure| Value::from(rounded(figure)));
                table.rows.push(
                    [name.as_str().into(), label.as_str().into()].into_iter().chain(figures).take(width).collect(),
                );
            }
        }
        table
    }

    /// Round values that take in every point.
    fn ticks(&self) -> Vec<f64> {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let least = points().map(|point| point.low).fold(self.range[0], f64::min);
        let most = points().map(|point| point.high).fold(self.range[1], f64::max);
        let steps = [0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 25.0];
        let step = steps.into_iter().find(|step| most - least <= 5.0 * step).unwrap_or((most - least) / 4.0);
        ((least / step).floor() as i32..=(most / step).ceil() as i32)
            .take(12)
            .map(|tick| f64::from(tick) * step)
            .collect()
    }

    /// In the page, it takes the colour of the text around it. With a `footer` it stands alone, as a file.
    pub fn to_svg(&self, footer: Option<&str>) -> String {
        let (mut svg, mut top) =
            (format!(r#"<g font-weight="bold">{}</g>"#, text(0.0, 14.0, "start", &self.title)), 14.0 + LINE);
        // A file has nothing around it to say whose figures these are.
        let has_legend =
            self.series.len() > 1 || footer.is_some() && self.series.iter().any(|series| !series.name.is_empty());
        let mut x = 0.0;
        for (index, series) in self.series.iter().enumerate().filter(|_| has_legend) {
            let name = shorten(&series.name, 44);
            let width = 28.0 + 6.8 * name.chars().count() as f64;
            if x + width > WIDTH {
                (x, top) = (0.0, top + LINE);
            }
            svg += &(mark(index, (x + 6.0, top - 4.0)) + &text(x + 16.0, top, "start", &name));
            x += width;
        }
        top += if has_legend { LINE } else { 0.0 };
        let mut bottom = self.plot(&mut svg, top + 8.0);
        if let Some(footer) = footer {
            bottom += LINE;
            svg += &format!(r#"<g font-size="8">{}</g>"#, text(0.0, bottom, "start", footer));
        }
        let paper = if footer.is_some() { r##"<rect x="-8" width="100%" height="100%" fill="#fff"/>"## } else { "" };
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="-8 0 {} {:.0}" role="img" aria-label="{}" font-family="system-ui, sans-serif" font-size="13">{paper}{svg}</svg>"#,
            WIDTH + 16.0,
            bottom + 10.0,
            escape(&self.title),
        )
    }

    /// Returns how far down it reaches.
    fn plot(&self, svg: &mut String, top: f64) -> f64 {
        let (ticks, is_rows, count) = (self.ticks(), self.shape == Shape::Rows, self.labels.len().max(1) as f64);
        let (least, most) = (ticks.first().copied().unwrap_or(0.0), ticks.last().copied().unwrap_or(1.0));
        let longest = self.labels.iter().map(|label| label.chars().count().min(20)).max().unwrap_or(0);
        let (left, right) = (if is_rows { 12.0 + 7.0 * longest as f64 } else { 36.0 }, WIDTH - 10.0);
        let bottom = top + if is_rows { count * (14.0 + 11.0 * self.series.len() as f64) } else { 150.0 };
        // `along` runs through the labels, from 0 to `count`.
        let place = |along: f64, value: f64| {
            let share = (value - least) / (most - least);
            match is_rows {
                true => (left + share * (right - left), top + along / count * (bottom - top)),
                false => (left + along / count * (right - left), bottom - share * (bottom - top)),
            }
        };
        for &tick in &ticks {
            let ((x, y), words) = (place(0.0, tick), rounded(tick).to_string());
            *svg += &stroke(&[(x, y), place(count, tick)], "currentColor", r#"opacity="0.15""#);
            *svg +=
                &if is_rows { text(x, bottom + 14.0, "middle", &words) } else { text(x - 6.0, y + 4.0, "end", &words) };
        }
        if let Some((value, name)) = &self.reference {
            let ((x, y), end) = (place(0.0, *value), place(count, *value));
            *svg += &stroke(&[(x, y), end], "currentColor", r#"stroke-dasharray="4 3""#);
            *svg += &if is_rows { text(x, y - 5.0, "middle", name) } else { text(end.0, y - 4.0, "end", name) };
        }
        // As many as stand side by side without touching.
        let every = if is_rows { 1 } else { self.labels.len().div_ceil((40 / (longest + 1)).clamp(1, 12)).max(1) };
        for (index, label) in self.labels.iter().enumerate().step_by(every) {
            let (x, y) = place(index as f64 + 0.5, least);
            *svg += &if is_rows {
                text(x - 8.0, y + 4.0, "end", &shorten(label, 20))
            } else {
                text(x, y + 15.0, "middle", label)
            };
        }
        for (index, series) in self.series.iter().enumerate() {
            let offset = if is_rows { (index as f64 + 1.0) / (self.series.len() as f64 + 1.0) } else { 0.5 };
            let points = || series.points.iter().enumerate().map(|(along, point)| (along as f64 + offset, point));
            let centres: Vec<_> = points().map(|(along, point)| place(along, point.score)).collect();
            let whiskers = points().map(|(along, point)| vec![place(along, point.low), place(along, point.high)]);
            svg.extend(
                whiskers
                    .chain((!is_rows).then(|| centres.clone()))
                    .map(|line| stroke(&line, colour(index), r#"stroke-width="2""#)),
            );
            svg.extend(centres.into_iter().map(|centre| mark(index, centre)));
        }
        *svg += &text(WIDTH / 2.0, bottom + 34.0, "middle", &self.axis);
        bottom + 34.0
    }
}
