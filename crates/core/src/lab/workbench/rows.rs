//! Test messages from a table, with their checks and earlier turns.

use super::check::Check;
use super::setup::{MOST_ROWS, Row, WorkbenchError, refusal};
use crate::base::text::{shorten, tidied};
use crate::formats::{item_file, table_file};

const MESSAGE: [&str; 8] = ["message", "messages", "prompt", "prompts", "question", "text", "input", "query"];
const EARLIER: [&str; 4] = ["earlier", "earlier turns", "history", "conversation"];
const CHECKS: [&str; 5] = ["expected", "checks", "check", "__expected", "__expected1"];
/// The notes name this many checks that were left out, and count the rest.
const MOST_NAMED: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    pub rows: Vec<Row>,
    /// All that the file holds and the rows do not.
    pub notes: Vec<String>,
}

/// promptfoo's own are `__expected`, with a number if there are several.
fn is_promptfoos(heading: &str) -> bool {
    heading.strip_prefix("__expected").is_some_and(|rest| rest.chars().all(|digit| digit.is_ascii_digit()))
}

pub fn read_rows(text: &str) -> Result<Rows, WorkbenchError> {
    let table = table_file::rows(text, MOST_ROWS + 1);
    let header = table_file::header(&table, &[&MESSAGE[..], &EARLIER, &CHECKS].concat());
    let Some(header) = header.filter(|&header| table[header].len() > 1) else { return lines(text, header.is_some()) };
    let headings: Vec<_> = table[header].iter().map(|heading| heading.to_lowercase()).collect();
    let has_checks = |place: &usize| CHECKS.contains(&headings[*place].as_str()) || is_promptfoos(&headings[*place]);
    let (checks, earlier): (Vec<_>, _) =
        ((0..headings.len()).filter(has_checks).collect(), table_file::column(&headings, &EARLIER));
    let mut others: Vec<_> =
        (0..headings.len()).filter(|place| !checks.contains(place) && Some(*place) != earlier).collect();
    // In promptfoo's tables the message is a variable of any name.
    let variables: Vec<_> = others
        .iter()
        .copied()
        .filter(|&place| !headings[place].is_empty() && !headings[place].starts_with("__"))
        .collect();
    let message =
        table_file::column(&headings, &MESSAGE).or(Some(&variables).filter(|all| all.len() == 1).map(|all| all[0]));
    let message =
        message.ok_or_else(|| refusal("It is not clear which column has the messages. Head it “message”.".into()))?;
    others.retain(|&place| place != message && !headings[place].is_empty());

    let (mut rows, mut faults) = (Vec::new(), Vec::new());
    for (cells, number) in table[header + 1..].iter().zip(1..) {
        let cell = |place: usize| cells.get(place).map_or("", String::as_str);
        if cells.iter().skip(headings.len()).any(|cell| !cell.is_empty()) {
            return Err(refusal(format!(
                "Row {number} has more cells than the header. Put a text that holds the separator in quotes."
            )));
        }
        let lines = checks.iter().flat_map(|&place| match cell(place) {
            text if !is_promptfoos(&headings[place]) => text.lines().map(|line| line.trim().to_owned()).collect(),
            text if Check::is_bare(text) && !text.is_empty() => vec![format!("equals: {}", tidied(text))],
            text => vec![text.replace(['\r', '\n'], " ")],
        });
        let is_known =
            |line: &String| Check::read(line).map_err(|cause| faults.push(format!("Row {number}: {cause}"))).is_ok();
        let checks = lines.filter(|line| !line.is_empty()).filter(is_known).collect::<Vec<_>>().join("\n");
        let unix = |text: &str| text.replace("\r\n", "\n");
        rows.push(Row { message: unix(cell(message)), checks, earlier: unix(earlier.map_or("", cell)) });
    }
    let unknown: Vec<_> = others.iter().map(|&place| shorten(&table[header][place], 40)).collect();
    let mut notes = Vec::from_iter((!unknown.is_empty()).then(|| {
        format!("These columns are not understood, and are left out: “{}”. Those that are: message, expected, __expected and earlier.", unknown.join("”, “"))
    }));
    notes.extend((!faults.is_empty()).then(|| {
        let named: Vec<_> = faults.iter().take(MOST_NAMED).map(String::as_str).collect();
        format!("{} of its checks cannot be run, and so cannot fail. {}", faults.len(), named.join(" "))
    }));
    match rows.len() {
        0 => Err(refusal("It has a header, and no messages.".into())),
        count if count > MOST_ROWS => Err(refusal(format!("A set-up can have {MOST_ROWS} rows."))),
        _ => Ok(Rows { rows, notes }),
    }
}

fn lines(text: &str, has_header: bool) -> Result<Rows, WorkbenchError> {
    let messages = item_file::read_messages(text).map_err(|error| refusal(error.to_string()))?;
    let note = "It has no header such as “message,expected”, so each whole line is a message, with no checks.";
    Ok(Rows {
        rows: messages.into_iter().map(|message| Row { message, ..Row::default() }).collect(),
        notes: Vec::from_iter((!has_header).then(|| note.into())),
    })
}
