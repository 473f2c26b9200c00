//! The waits that a person notices: for a kept model, for the first word, and for Stop.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::speed::{generate, prompt};
use twofold_harness::driver::Worker;
use twofold_harness::page::Page;
use xtask::progress::announce;

/// All different, so that only the prefixes can come from the cache.
pub const MESSAGES: [&str; 10] = [
    "What should I cook tonight?",
    "Explain how rain forms.",
    "Plan a nice weekend for me.",
    "Recommend a book.",
    "How do I look after my pet?",
    "Where can I go for a walk?",
    "Suggest a birthday present I would enjoy.",
    "Can you teach me a new word?",
    "Which song should I learn next?",
    "Give me an idea for lunch.",
];

/// Clicks a button, and resolves with the seconds until every pane matches a selector.
const TIME_CLICK: &str = "const [name, selector] = arguments;
    const start = performance.now();
    [...document.querySelectorAll('button')].find(button => button.innerText === name).click();
    const isDone = () => [...document.querySelectorAll('[data-pane]')].every(pane => pane.matches(selector));
    return new Promise(resolve => new MutationObserver((_, observer) => {
        if (isDone()) { observer.disconnect(); resolve((performance.now() - start) / 1000); }
    }).observe(document.body, { subtree: true, childList: true, attributes: true }));";

/// In seconds. First words are the median of the rounds, and Stop is the worst.
#[derive(Serialize)]
pub struct Waits {
    first_word_two_panes: f64,
    first_word_four_panes: f64,
    stop: f64,
}

/// The seconds from a reload until the model that was running is ready again, at best.
pub async fn ready(page: &Page, rounds: u8) -> Result<f64> {
    const TIME_READY: &str = "return new Promise(resolve => {
        const check = () => document.body.dataset.model === 'ready' && resolve(performance.now() / 1000);
        new MutationObserver(check).observe(document.body, { attributes: true });
        check();
    });";
    let mut best = f64::MAX;
    for _ in 0..rounds {
        page.browser.client.refresh().await?;
        best = best.min(page.browser.run(TIME_READY, vec![]).await?);
    }
    println!("A kept model is ready {best:.2} s after a reload.");
    Ok(best)
}

pub async fn in_page(page: &Page, model: &str, rounds: u8) -> Result<Waits> {
    announce("Waits in the page");
    page.load(model).await?;
    let mut messages = MESSAGES.iter().cycle();
    let mut stop = 0.0f64;
    let mut first_word = async || -> Result<f64> {
        let mut seconds = Vec::new();
        for message in messages.by_ref().take(rounds.into()) {
            page.wait_for("body[data-prefixes=read]").await?;
            page.fill("Message", message).await?;
            seconds.push(
                page.browser
                    .run::<f64>(TIME_CLICK, vec![json!("Send"), json!(":has([data-reply] p, [data-reply] li)")])
                    .await?,
            );
            stop = stop.max(page.browser.run(TIME_CLICK, vec![json!("Stop"), json!("[data-state=done]")]).await?);
            page.press("New conversation").await?;
        }
        seconds.sort_by(f64::total_cmp);
        Ok(seconds[seconds.len() / 2])
    };
    let first_word_two_panes = first_word().await?;
    page.click("[data-show=plain]").await?;
    page.click("[data-show=both]").await?;
    let first_word_four_panes = first_word().await?;
    println!(
        "First word in every pane: {first_word_two_panes:.2} s with two, {first_word_four_panes:.2} s with four. Stop shows in {stop:.3} s."
    );
    Ok(Waits { first_word_two_panes, first_word_four_panes, stop })
}

/// The worst seconds until the engine itself is idle, when stopped while reading a long prompt.
pub async fn engine_stop(worker: &Worker<'_>, rounds: u8) -> Result<f64> {
    let mut worst = 0.0f64;
    for round in 0..rounds {
        let after = 600.0 + 70.0 * f64::from(round);
        let request = generate(0, prompt(worker, &format!("{round} Stop"), 2000).await?, 1);
        let run = worker.run(&[request], Some(after)).await?;
        worst = worst.max((run.log.last().context("no events")?.1 - after) / 1000.0);
    }
    println!("Stopped while reading, the engine is idle within {worst:.2} s.");
    Ok(worst)
}
