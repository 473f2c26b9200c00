//! What the workbench saves: reading each column's prefix once, and running again only what has changed.

use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;
use twofold_core::base::record::Record;
use twofold_core::domain::character::BUILT_IN;
use twofold_core::lab::workbench::Sheet;
use twofold_harness::page::Page;
use xtask::progress::announce;

use super::latency::MESSAGES;

const COLUMNS: usize = 4;
const ROWS: usize = 50;

#[derive(Serialize)]
pub struct Savings {
    first_run_seconds: f64,
    /// The worst of the rounds, each of which changes another column.
    rerun_against_first: f64,
    /// The most that any cell had to read. No prefix is as short as that.
    most_tokens_read: usize,
    shortest_prefix_tokens: usize,
}

/// The page must have a model.
pub async fn measure(page: &Page, rounds: u8) -> Result<Savings> {
    announce("The workbench");
    let folder = tempfile::tempdir()?;
    let rows = MESSAGES.iter().cycle().zip(1..=ROWS).map(|(message, number)| format!("{number}. {message},regex: .\n"));
    std::fs::write(folder.path().join("rows.csv"), format!("message,expected\n{}", rows.collect::<String>()))?;
    page.browser.run::<()>("location.hash = '#/lab/workbench'", vec![]).await?;
    page.find(".workbench input[type=file]")
        .await?
        .send_keys(&folder.path().join("rows.csv").to_string_lossy())
        .await?;
    page.fill("Prompt 2", "").await?;
    for (character, number) in BUILT_IN.iter().zip(1..=COLUMNS) {
        if number > 2 {
            page.press("Add column").await?;
        }
        page.field(&format!("Character {number}")).await?.select_by_value(character.id.as_str()).await?;
    }
    let run = async |cells: usize| -> Result<f64> {
        page.wait_for_text(&format!("{cells} of {} replies are to be written", COLUMNS * ROWS)).await?;
        let start = Instant::now();
        page.press("Run").await?;
        // A run outlasts the patience of one wait.
        page.browser.run::<()>(UNTIL_DONE, vec![]).await?;
        Ok(start.elapsed().as_secs_f64())
    };
    let first_run_seconds = run(COLUMNS * ROWS).await?;
    page.wait_for("body:not([data-saving])").await?;
    let stored: Vec<String> = page.browser.run(SHEETS, vec![]).await?;
    let cells = Record::<Sheet>::read(stored.first().context("no run is stored")?)?.data.cells;
    let mut rerun = 0.0f64;
    for number in (1..=COLUMNS).take(rounds.into()) {
        page.fill(&format!("Prompt {number}"), "Be kind.").await?;
        rerun = rerun.max(run(ROWS).await?);
    }
    let savings = Savings {
        first_run_seconds,
        rerun_against_first: rerun / first_run_seconds,
        most_tokens_read: cells.iter().map(|cell| cell.usage.prompt - cell.usage.cached).max().unwrap_or(0),
        shortest_prefix_tokens: cells.iter().map(|cell| cell.usage.cached).min().unwrap_or(0),
    };
    println!(
        "A grid of {COLUMNS} by {ROWS} takes {first_run_seconds:.0} s, and {:.2} of that after one column changes. Every cell finds {} tokens or more cached, and reads {} at most.",
        savings.rerun_against_first, savings.shortest_prefix_tokens, savings.most_tokens_read
    );
    Ok(savings)
}

const UNTIL_DONE: &str = "return new Promise(done => {
    const timer = setInterval(() => document.querySelector('main[data-state=running]') || done(clearInterval(timer)), 100);
})";
const SHEETS: &str =
    "return new Promise(done => indexedDB.open('twofold').onsuccess = ({ target: { result: database } }) =>
    database.transaction('sheets').objectStore('sheets').getAll().onsuccess = ({ target }) => done(target.result))";
