//! Tokens a second, timed from the page's side of the worker.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use twofold_core::domain::settings::Settings;
use twofold_interface::{Event, Message, Request, Role};

use twofold_harness::driver::Worker;
use xtask::progress::announce;

pub const WRITTEN_TOKENS: usize = 32;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Speed {
    /// Over all panes, as is `decode`.
    pub prefill: f64,
    pub decode: f64,
    pub memory_mb: u64,
}

impl Speed {
    pub fn keep_best(&mut self, other: Self) {
        *self = Self {
            prefill: self.prefill.max(other.prefill),
            decode: self.decode.max(other.decode),
            memory_mb: self.memory_mb.max(other.memory_mb),
        };
    }
}

/// Openings that differ for every round and pane, so that no cache can help.
pub fn topics(round: usize, panes: usize) -> Vec<String> {
    (0..panes).map(|pane| format!("{pane}{panes}{round}")).collect()
}

pub fn generate(pane: usize, messages: Vec<Message>, tokens: usize) -> Request {
    let sampling = Settings { length: tokens, ..Settings::default() }.sampling();
    Request::Generate { slot: format!("pane {pane}"), messages, sampling, steering: Default::default() }
}

/// A prompt of exactly `tokens` tokens that asks for a long reply.
pub async fn prompt(worker: &Worker<'_>, topic: &str, tokens: usize) -> Result<Vec<Message>> {
    let messages = |words: usize| {
        let notes: String = " the old keeper of the light told a story about the sea and"
            .split_inclusive(' ')
            .skip(1)
            .cycle()
            .take(words)
            .map(|word| format!(" {}", word.trim()))
            .collect();
        vec![
            Message::new(Role::System, format!("{topic} Notes:{notes}")),
            Message::new(Role::User, "Write a long story about a lighthouse, in ten chapters."),
        ]
    };
    let [Event::LaidOut(bare)] = &worker.run(&[Request::LayOut { messages: messages(0) }], None).await?.outcomes()[..]
    else {
        bail!("no layout")
    };
    // Each of the words is one token.
    Ok(messages(tokens - bare.tokens()))
}

pub async fn warm_up(worker: &Worker<'_>, panes: usize) -> Result<()> {
    let requests: Vec<_> = (0..panes)
        .map(|pane| {
            generate(pane, vec![Message::new(Role::User, format!("{pane} {}", "Count with me. ".repeat(16)))], 8)
        })
        .collect();
    worker.run(&requests, None).await.map(drop)
}

pub async fn measure(worker: &Worker<'_>, topics: &[String], prompt_tokens: usize) -> Result<Speed> {
    let mut prompts = Vec::new();
    for topic in topics {
        prompts.push(prompt(worker, topic, prompt_tokens).await?);
    }
    let run = async |tokens| {
        worker
            .run(
                &prompts
                    .iter()
                    .enumerate()
                    .map(|(pane, prompt)| generate(pane, prompt.clone(), tokens))
                    .collect::<Vec<_>>(),
                None,
            )
            .await
    };
    // Reading ends with a reply's first token. One pane then goes straight on to write. Several would
    // start writing at different times, so they read first, and write together from their caches.
    let reading = run(if topics.len() == 1 { 1 + WRITTEN_TOKENS } else { 1 }).await?;
    let writing = if topics.len() == 1 { None } else { Some(run(1 + WRITTEN_TOKENS).await?) };
    let writing = writing.as_ref().unwrap_or(&reading);

    let token_times = |log: &[(usize, f64, Event)], pane: usize| -> Vec<f64> {
        log.iter()
            .filter(|(index, _, event)| *index == pane && matches!(event, Event::Text(_)))
            .map(|(_, time, _)| time / 1000.0)
            .collect()
    };
    let (mut read, mut read_by, mut first, mut last) = (0, 0.0f64, f64::MAX, 0.0f64);
    for (pane, _, event) in &reading.log {
        if let Event::Generated { usage, .. } = event {
            let times = token_times(&writing.log, *pane);
            ensure!(
                usage.prompt == prompt_tokens && times.len() == 1 + WRITTEN_TOKENS,
                "a prompt or a reply had the wrong length: {usage:?}"
            );
            read += usage.prompt - usage.cached;
            read_by = read_by.max(token_times(&reading.log, *pane)[0]);
            (first, last) = (first.min(times[0]), last.max(times[WRITTEN_TOKENS]));
        }
    }
    Ok(Speed {
        prefill: read as f64 / read_by,
        decode: (topics.len() * WRITTEN_TOKENS) as f64 / (last - first),
        memory_mb: writing.memory_bytes / 1_000_000,
    })
}

/// The share of its speed after a `short` prompt that writing keeps after one of `context` tokens.
pub async fn kept_at(worker: &Worker<'_>, context: usize, short: usize, rounds: u8) -> Result<f64> {
    announce(&format!("Writing at {context} tokens of context"));
    let (mut near, mut far, mut reading) = (Speed::default(), Speed::default(), None);
    for _ in 0..rounds {
        // A second pane holds on to the long prompt, so that it is read only once.
        let topic = [format!("Far {context}")];
        let speed = measure(worker, &topic, context).await?;
        worker.run(&[generate(1, prompt(worker, &topic[0], context).await?, 1)], None).await?;
        reading.get_or_insert(speed.prefill);
        far.keep_best(speed);
        near.keep_best(measure(worker, &["Near".into()], short).await?);
    }
    let (kept, reading) = (far.decode / near.decode, reading.unwrap_or_default());
    println!(
        "At {context} tokens: reading {reading:.1} and writing {:.1}, which is {:.0}% of the {:.1} at {short}.",
        far.decode,
        100.0 * kept,
        near.decode
    );
    Ok(kept)
}
