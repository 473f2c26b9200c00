//! The size of the worker's WebAssembly memory, which never shrinks, so it is also the peak.

use anyhow::Result;
use twofold_interface::{Event, Message, Role};

use super::speed::{self, WRITTEN_TOKENS, generate};
use twofold_harness::driver::Worker;
use xtask::progress::announce;

const PANES: usize = 4;
const PANE_TOKENS: usize = 512;

/// Megabytes, once four panes hold 512 different tokens each and the embedder has run.
pub async fn four_panes(worker: &Worker<'_>) -> Result<u64> {
    announce("Memory with four panes");
    worker.run(&[twofold_interface::Request::Embed { texts: vec!["A fact about me. ".repeat(8)] }], None).await?;
    let megabytes =
        speed::measure(worker, &speed::topics(PANE_TOKENS, PANES), PANE_TOKENS - WRITTEN_TOKENS).await?.memory_mb;
    println!("Memory with {PANES} panes of {PANE_TOKENS} tokens: {megabytes} MB.");
    Ok(megabytes)
}

/// Megabytes after each turn of four conversations that drop old turns to stay within 512 tokens.
pub async fn long_conversations(worker: &Worker<'_>, turns: usize) -> Result<Vec<u64>> {
    announce(&format!("Memory over {turns} turns"));
    let mut chats: Vec<_> =
        (0..PANES).map(|pane| vec![Message::new(Role::System, format!("You are guide number {pane}."))]).collect();
    let mut megabytes = Vec::new();
    for turn in 0..turns {
        chats
            .iter_mut()
            .for_each(|chat| chat.push(Message::new(Role::User, format!("Tell me about the number {turn}."))));
        let requests: Vec<_> =
            chats.iter().enumerate().map(|(pane, chat)| generate(pane, chat.clone(), WRITTEN_TOKENS)).collect();
        let run = worker.run(&requests, None).await?;
        megabytes.push(run.memory_bytes / 1_000_000);
        let mut replies = vec![String::new(); PANES];
        for (pane, _, event) in run.log {
            match event {
                Event::Text(text) => replies[pane].push_str(&text),
                Event::Generated { usage, .. } => {
                    let chat = &mut chats[pane];
                    chat.push(Message::new(Role::Assistant, std::mem::take(&mut replies[pane])));
                    if usage.prompt + 3 * WRITTEN_TOKENS > PANE_TOKENS {
                        chat.drain(1..=chat.len() / 4 * 2);
                    }
                }
                _ => {}
            }
        }
    }
    let samples: Vec<_> = megabytes
        .iter()
        .zip(1..)
        .filter(|(_, turn)| turn % turns.div_ceil(5) == 0)
        .map(|(size, turn)| format!("{size} MB after {turn}"))
        .collect();
    println!("Memory over {turns} turns: {}.", samples.join(", "));
    Ok(megabytes)
}
