//! The workbench: prompts as columns, test messages as rows, and in each cell a reply with its checks.

mod check;
mod contender;
mod document;
mod pairing;
mod promptfoo;
mod rows;
mod run;
mod setup;
mod sharing;
mod sheet;

pub use check::KINDS;
pub use contender::{Contender, Finder};
pub use pairing::Pairing;
pub use rows::{Rows, read_rows};
pub use run::Job;
pub use setup::{Column, Row, Setup, WorkbenchError};
pub use sharing::SharedSetup;
pub use sheet::{Cell, Head, Score, Sheet, Verdict};
