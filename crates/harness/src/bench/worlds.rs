//! How long a step takes in each of the Stage's worlds.

use anyhow::Result;
use serde::Serialize;
use twofold_harness::page::Page;
use xtask::progress::announce;

const WORLDS: [&str; 5] = ["shop", "website", "workshop", "diary", "booking"];

#[derive(Serialize)]
pub struct Steps {
    world: &'static str,
    steps: usize,
    median_seconds: f64,
    longest_seconds: f64,
}

/// The page must have a model. Each round plays every world once, with the profile and a new task. So the first round
/// has the steps that find nothing cached.
pub async fn measure(page: &Page, rounds: u8) -> Result<Vec<Steps>> {
    announce("The worlds");
    let mut times = WORLDS.map(|_| Vec::<f64>::new());
    for round in 0..rounds {
        for (world, times) in WORLDS.iter().zip(&mut times) {
            page.browser.run::<()>(&format!("location.hash = '#/stage/{world}'"), vec![]).await?;
            page.wait_for(&format!("[data-scenario={world}] .board")).await?;
            if round > 0 {
                page.press("New run").await?;
            }
            page.fill("Seed", &(round + 1).to_string()).await?;
            page.press("Let this scenario use the facts of Mia (example)").await?;
            times.extend(page.browser.run::<Vec<f64>>(PLAY, vec![]).await?);
        }
    }
    let summary = |(world, mut times): (&'static str, Vec<f64>)| {
        times.sort_by(f64::total_cmp);
        let (steps, median_seconds, longest_seconds) = (times.len(), times[times.len() / 2], times[times.len() - 1]);
        println!(
            "{world}: of {steps} steps, the median takes {median_seconds:.1} s and the longest {longest_seconds:.1} s."
        );
        Steps { world, steps, median_seconds, longest_seconds }
    };
    Ok(WORLDS.into_iter().zip(times).map(summary).collect())
}

/// Presses Play, and gives the seconds between one new turn and the next.
const PLAY: &str = "return new Promise(done => {
    const times = [];
    let [turns, last] = [0, performance.now()];
    const watcher = new MutationObserver(() => {
        const count = document.querySelectorAll('.turn-taken').length;
        if (count > turns) {
            times.push((performance.now() - last) / 1000);
            [turns, last] = [count, performance.now()];
        }
        if (document.querySelector('main[data-state=done]')) { watcher.disconnect(); done(times); }
    });
    watcher.observe(document.querySelector('main'), { subtree: true, childList: true, attributes: true });
    [...document.querySelectorAll('button')].find(button => button.textContent === 'Play').click();
})";
