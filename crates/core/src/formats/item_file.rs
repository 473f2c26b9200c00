//! A list of items to rank, or of messages to try: lines of text, or a table.

use crate::formats::table_file;

pub const MOST_ITEMS: usize = 500;
pub const MOST_ITEM_CHARACTERS: usize = 1000;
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
    let rows = table_file::rows(text, MOST_ITEMS + 1);
    let header = table_file::header(&rows, &HEADINGS);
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

/// The column of messages in a table, or else its lines.
pub fn read_messages(text: &str) -> Result<Vec<String>, ItemError> {
    const HEADINGS: [&str; 6] = ["message", "messages", "prompt", "prompts", "question", "text"];
    let rows = table_file::rows(text, MOST_ITEMS + 1);
    let header = table_file::header(&rows, &HEADINGS);
    match header.and_then(|header| Some((header, table_file::column(&rows[header], &HEADINGS)?))) {
        // In a table of one column, a comma that was left unquoted belongs to the message.
        Some((header, _)) if rows[header].len() == 1 => checked(rows[header + 1..].iter().map(|row| row.join(", "))),
        Some((header, column)) => checked(rows[header + 1..].iter().filter_map(|row| row.get(column).cloned())),
        None => {
            checked(text.lines().map(|line| {
                line.trim().strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line).into()
            }))
        }
    }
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
