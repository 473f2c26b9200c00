//! Tables as spreadsheets save and open them.

use std::collections::HashMap;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A header further down than this is taken for data.
const MOST_TITLE_ROWS: usize = 10;

/// Up to `most` rows that are not blank, with their cells trimmed.
pub fn rows(text: &str, most: usize) -> Vec<Vec<String>> {
    // Excel may name its separator on a line of its own.
    let text = text.strip_prefix("sep=").and_then(|rest| rest.get(1..)).unwrap_or(text);
    let rows = |separator: u8| -> Vec<Vec<String>> {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let rows = reader.into_records().flatten().filter(|row| row.iter().any(|cell| !cell.is_empty()));
        rows.take(most + MOST_TITLE_ROWS).map(|row| row.iter().map(String::from).collect()).collect()
    };
    // The true separator gives the most rows one and the same width.
    let agreement = |rows: &Vec<Vec<String>>| {
        let mut widths = HashMap::new();
        rows.iter().filter(|row| row.len() > 1).for_each(|row| *widths.entry(row.len()).or_insert(0) += 1);
        widths.into_values().max().unwrap_or(0)
    };
    SEPARATORS.into_iter().rev().map(rows).max_by_key(agreement).unwrap_or_default()
}

/// The row that has one of `headings`. What stands above it is a title.
pub fn header(rows: &[Vec<String>], headings: &[&str]) -> Option<usize> {
    rows.iter().take(MOST_TITLE_ROWS).rposition(|row| column(row, headings).is_some())
}

pub fn column(header: &[String], headings: &[&str]) -> Option<usize> {
    header.iter().position(|cell| headings.contains(&cell.to_lowercase().as_str()))
}

/// Text that a spreadsheet will not run as a formula.
pub fn inert(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if is_formula { format!("'{text}") } else { text.into() }
}

/// It starts with a byte order mark, without which Excel misreads UTF-8.
pub fn write(rows: &[Vec<String>]) -> Vec<u8> {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer("\u{feff}".as_bytes().to_vec());
    rows.iter().for_each(|row| writer.write_record(row).expect("the rows have one width, and memory takes any write"));
    writer.into_inner().expect("memory takes any write")
}
