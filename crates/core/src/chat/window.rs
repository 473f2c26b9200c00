//! Fits a prompt into the context by dropping its oldest turns, never its persona.
//!
//! Dropping a turn changes all that follows the persona, so the rest must be read again. An
//! overflow therefore drops half of the room's worth at once, and the window then stays put until
//! it is full again.

use twofold_interface::{Engine, EngineError, Layout};

use crate::chat::prompt::{Additions, Prompt, Remembered, Thread};

/// Room kept for the next message, so that the window read ahead while it is typed is the one
/// that it will get.
const USUAL_MESSAGE_TOKENS: usize = 96;

/// On average, over any real text.
const MOST_BYTES_IN_A_TOKEN: usize = 16;

pub struct Fitted {
    pub prompt: Prompt,
    pub layout: Layout,
    pub window_start: usize,
    /// How many of the pane's own turns are out of the window.
    pub dropped: usize,
    /// The tokens of the new message, with its facts.
    pub message_tokens: usize,
}

/// The result has more than `room` tokens only if no history is left to drop.
pub async fn fit<'a>(
    engine: &impl Engine,
    thread: &Thread<'a>,
    mut window_start: usize,
    added: Additions<'a>,
    message: &str,
    room: usize,
) -> Result<Fitted, EngineError> {
    // A long imported chat is not tokenized whole just to drop most of it.
    let mut bytes = 0;
    let is_beyond = |kept: &&Remembered| {
        bytes += kept.turn.text.len() + kept.reply.text.len() + MOST_BYTES_IN_A_TOKEN;
        bytes > room * MOST_BYTES_IN_A_TOKEN
    };
    window_start = window_start.max(thread.history.iter().rev().find(is_beyond).map_or(0, |turn| turn.depth + 1));
    loop {
        let prompt = thread.prompt(window_start, added, message);
        let layout = engine.lay_out(prompt.messages()).await?;
        let dropped = thread.history.partition_point(|turn| turn.depth < window_start);
        let kept = &thread.history[dropped..];
        let last = layout.messages[prompt.turn_starts[kept.len()]].clone();
        let message_tokens = layout.tokens_before(last.end) - layout.tokens_before(last.start);

        // The tokens from the kept turn at `index` up to the new message.
        let history_from = |index: usize| {
            let start = layout.messages[prompt.turn_starts[index]].start;
            layout.tokens_before(last.start).saturating_sub(layout.tokens_before(start))
        };
        let reserve = USUAL_MESSAGE_TOKENS.min(room / 8).saturating_sub(message_tokens);
        let Some(newest) = kept.last().filter(|_| layout.tokens() + reserve > room) else {
            return Ok(Fitted { prompt, layout, window_start, dropped, message_tokens });
        };
        let room_for_history = room.saturating_sub(layout.tokens() + reserve - history_from(0));
        // The newest turn is worth more than half of the room.
        let fits = |&index: &usize| {
            history_from(index) <= if index + 1 == kept.len() { room_for_history } else { room_for_history / 2 }
        };
        window_start = (1..kept.len()).find(fits).map_or(newest.depth + 1, |index| kept[index].depth);
    }
}
