//! A list of items to rank: lines of text, or a table.

use std::collections::HashMap;

pub const MOST_ITEMS: usize = 500;
pub const MOST_ITEM_CHARACTERS: usize = 1000;
const SEPARATORS: [u8; 4] = *b",;\t|";
/// A row with one of these is the header. What stands above it is a title. Cells are joined in this order.
const HEADINGS: [&str; 8] = ["title", "name", "item", "items", "recipe", "film", "description", "text"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ItemError {
    #[error("There are no items. Give one on each line.")]
    Empty,
    #[error("A list can have {MOST_ITEMS} items.")]
    TooMany,
    #[error("Item {0} is longer than {MOST_ITEM_CHARACTERS} characters. Is a quotation mark left open?")]
    TooLong(usize),
}

pub fn read_lines(text: &str) -> Result<Vec<String>, ItemError> {
    checked(text.split(['\n', '\r']).map(String::from))
}

/// A row's cells are joined into one item, without a column of ids.
pub fn read_csv(text: &str) -> Result<Vec<String>, ItemError> {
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
        rows.take(2 * MOST_ITEMS).map(|row| row.iter().map(String::from).collect()).collect()
    };
    // The true separator gives the most rows one and the same width.
    let agreement = |rows: &Vec<Vec<String>>| {
        let mut widths = HashMap::new();
        rows.iter().filter(|row| row.len() > 1).for_each(|row| *widths.entry(row.len()).or_insert(0) += 1);
        widths.into_values().max().unwrap_or(0)
    };
    let rows = SEPARATORS.into_iter().rev().map(rows).max_by_key(agreement).unwrap_or_default();
    let header =
        rows.iter().take(10).rposition(|row| row.iter().any(|cell| HEADINGS.contains(&cell.to_lowercase().as_str())));
    let heading = |column: usize| header.and_then(|header| rows[header].get(column)).map(|name| name.to_lowercase());
    let is_id = |column: usize| heading(column).is_some_and(|name| ["id", "#", ""].contains(&name.as_str()));
    let place = |column: usize| {
        HEADINGS.iter().position(|known| heading(column).as_deref() == Some(known)).unwrap_or(HEADINGS.len())
    };
    let item = |row: &Vec<String>| {
        let mut cells: Vec<_> =
            row.iter().enumerate().filter(|&(column, cell)| !cell.is_empty() && !is_id(column)).collect();
        cells.sort_by_cached_key(|&(column, _)| place(column));
        cells.into_iter().map(|(_, cell)| cell.as_str()).collect::<Vec<_>>().join(": ")
    };
    checked(rows[header.map_or(0, |header| header + 1)..].iter().map(item))
}

pub fn checked(items: impl IntoIterator<Item = String>) -> Result<Vec<String>, ItemError> {
    let items = items.into_iter().map(|item| item.split_whitespace().collect::<Vec<_>>().join(" "));
    let items: Vec<_> =
        items.filter(|item| !item.is_empty() && !item.starts_with("```")).take(MOST_ITEMS + 1).collect();
    match items.iter().position(|item| item.chars().count() > MOST_ITEM_CHARACTERS) {
        Some(index) => Err(ItemError::TooLong(index + 1)),
        None if items.is_empty() => Err(ItemError::Empty),
        None if items.len() > MOST_ITEMS => Err(ItemError::TooMany),
        None => Ok(items),
    }
}
