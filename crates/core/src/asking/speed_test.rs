//! The speed test in Device, and its result as a text that anyone can pass on.

use futures::StreamExt;
use futures::stream::select_all;
use twofold_interface::placement::{Placement, Rates};
use twofold_interface::wire::Build;
use twofold_interface::{Engine, EngineError, Event, Events, Message, Priority, Request, Role, Sampling, Steering};

use crate::base::{Id, Time};
use crate::domain::settings::Settings;

pub const ROUNDS: usize = 3;
/// After so long, a slow device gets no further round.
const LAST_ROUND_MILLISECONDS: Time = 15_000;
const PANES: usize = 4;
const WRITTEN_TOKENS: usize = 64;
/// Writing is cut short after so long.
const WRITING_MILLISECONDS: Time = 2000;

/// Tokens a second, each the best of the rounds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Speeds {
    pub reading: f64,
    pub writing: f64,
    /// Of all four together.
    pub writing_in_four_panes: f64,
}

fn rate(tokens: usize, milliseconds: Time) -> f64 {
    1000.0 * tokens as f64 / milliseconds.max(1) as f64
}

/// A reply that does not end by itself.
fn count(engine: &impl Engine, messages: &[Message], pane: usize, max_tokens: usize) -> Events {
    let sampling = Sampling { max_tokens, ..Settings::default().sampling() };
    let steering = Steering { start: "1, 2, 3, 4, 5,".into(), ..Steering::default() };
    let slot = format!("speed {pane}");
    engine.submit(Request::Generate { slot, messages: messages.into(), sampling, steering }, Priority::Interactive)
}

/// The clock starts once every pane has written a token, and is read only after the last pane's, which ends a step.
async fn write(
    engine: &impl Engine,
    messages: &[Message],
    panes: usize,
    now: &impl Fn() -> Time,
) -> Result<f64, EngineError> {
    let replies =
        (0..panes).map(|pane| count(engine, messages, pane, 1 + WRITTEN_TOKENS).map(move |event| (pane, event)));
    let (mut events, mut written) = (select_all(replies.collect::<Vec<_>>()), vec![0; panes]);
    let (mut start, mut found) = (None, 0.0);
    while let Some((pane, event)) = events.next().await {
        match event {
            Event::Failed(error) => return Err(error),
            Event::Text(_) => written[pane] += 1,
            event if event.is_last() && found > 0.0 => break,
            _ => continue,
        }
        if written.iter().all(|&other| other >= written[pane]) {
            let (first, time) = *start.get_or_insert((written[pane], now()));
            found = rate(panes * (written[pane] - first), now().saturating_sub(time));
            if now().saturating_sub(time) > WRITING_MILLISECONDS {
                break;
            }
        }
    }
    Ok(found)
}

impl Speeds {
    /// Each round reads about 128 tokens that no cache holds. `progress` gets the rounds that are done.
    pub async fn measure(
        engine: &impl Engine,
        now: impl Fn() -> Time,
        progress: impl Fn(usize),
    ) -> Result<Self, EngineError> {
        let (mut best, start) = (Self::default(), now());
        for round in (0..ROUNDS).take_while(|_| now().saturating_sub(start) < LAST_ROUND_MILLISECONDS) {
            progress(round);
            let text = format!("{} {}", Id::random(), "Count to five hundred. ".repeat(16));
            let (messages, start) = ([Message::new(Role::System, text)], now());
            let Event::Generated { usage, .. } = twofold_interface::outcome(count(engine, &messages, 0, 1)).await?
            else {
                return Err(EngineError::Unloaded);
            };
            best.reading = best.reading.max(rate(usage.prompt - usage.cached, now().saturating_sub(start)));
            best.writing = best.writing.max(write(engine, &messages, 1, &now).await?);
            best.writing_in_four_panes = best.writing_in_four_panes.max(write(engine, &messages, PANES, &now).await?);
        }
        Ok(best)
    }

    /// It holds nothing that the user has written. `browser` is the user agent.
    pub fn report(&self, model: &str, placement: &Placement, build: &Build, browser: &str) -> String {
        let vectors = if build.relaxed_simd { "relaxed" } else { "standard" };
        let mut lines = vec![
            format!("Twofold {} speed test, in tokens a second", env!("CARGO_PKG_VERSION")),
            format!("Reading a prompt: {}", figure(self.reading)),
            format!("Writing one reply: {}", figure(self.writing)),
            format!("Writing in four panes, in all: {}", figure(self.writing_in_four_panes)),
            format!("Model: {model}"),
            format!("Runs on: {placement}"),
            format!("CPU: {} thread{}, {vectors} SIMD", build.threads, if build.threads == 1 { "" } else { "s" }),
        ];
        lines.extend(describe_gpu(placement).map(|gpu| format!("GPU: {gpu}")));
        lines.extend(describe_trial(placement).map(|trial| format!("Trial: {trial}")));
        lines.push(format!("Browser: {browser}"));
        lines.join("\n")
    }
}

/// With a decimal only where it matters.
fn figure(rate: f64) -> String {
    format!("{rate:.*}", usize::from(rate < 9.95))
}

/// Its name, and the optional features that were used.
pub fn describe_gpu(placement: &Placement) -> Option<String> {
    let features = placement.trial.as_ref().map(|trial| trial.features.join(" and ")).filter(|all| !all.is_empty());
    Some(format!("{}{}", placement.adapter.as_ref()?, features.map_or(String::new(), |all| format!(", with {all}"))))
}

pub fn describe_trial(placement: &Placement) -> Option<String> {
    let trial = placement.trial.as_ref()?;
    let rates = |rates: Rates| format!("{} and reads {}", figure(rates.writing), figure(rates.reading));
    Some(format!(
        "Before loading, a few layers ran on both, with the same results. By that, in tokens a second, the GPU writes {}; \
         the CPU writes {}.",
        rates(trial.gpu),
        rates(trial.cpu)
    ))
}

/// How many times as fast the CPU would write, if the model is on a GPU that is much slower.
pub fn slower_by(placement: &Placement) -> Option<f64> {
    let trial = placement.trial.as_ref().filter(|_| placement.is_on_gpu())?;
    Some(trial.cpu.writing / trial.gpu.writing).filter(|&times| times >= 2.0)
}
