//! How fast this device runs the model, so that a wait can be foretold.

use twofold_interface::{Engine, EngineError, Event, Message, Priority, Request, Role, Sampling, Steering};

use crate::base::Time;
use crate::domain::settings::Settings;

/// A batch writes about this many times as fast as one reply does.
const BATCH_GAIN: f64 = 2.0;
/// A browser optimizes code only once it has run, so the first can take three times as long. The quickest counts.
const TIMED_REPLIES: usize = 3;

/// Tokens a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    pub reading: f64,
    pub writing: f64,
}

/// Counts of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    pub read: usize,
    pub written: usize,
    pub written_in_batches: usize,
}

/// For text that no tokenizer has seen.
pub fn rough_tokens(text: &str) -> usize {
    text.len().div_ceil(4)
}

impl Pace {
    /// Times short replies to a prompt that no cache holds.
    pub async fn measure(engine: &impl Engine, now: impl Fn() -> Time) -> Result<Self, EngineError> {
        let messages =
            vec![Message::new(Role::System, format!("{} {}", crate::base::Id::random(), "Count to fifty. ".repeat(8)))];
        let timed = async |max_tokens| {
            let (start, sampling) = (now(), Sampling { max_tokens, ..Settings::default().sampling() });
            let steering = Steering { start: "1, 2, 3,".into(), ..Steering::default() };
            let request = Request::Generate { slot: "pace".into(), messages: messages.clone(), sampling, steering };
            let usage = match twofold_interface::outcome(engine.submit(request, Priority::Interactive)).await? {
                Event::Generated { usage, .. } => usage,
                _ => return Err(EngineError::Unloaded),
            };
            Ok((usage, now().saturating_sub(start).max(1) as f64 / 1000.0))
        };
        let (first, seconds) = timed(1).await?;
        let mut pace = Self { reading: (first.prompt - first.cached) as f64 / seconds, writing: 0.0 };
        for _ in 0..TIMED_REPLIES {
            let (usage, seconds) = timed(6).await?;
            pace.writing = pace.writing.max(usage.written.max(1) as f64 / seconds);
        }
        Ok(pace)
    }

    /// Such as “about 20 seconds”.
    pub fn foretell(&self, work: Work) -> String {
        let written = work.written as f64 + work.written_in_batches as f64 / BATCH_GAIN;
        match work.read as f64 / self.reading + written / self.writing {
            ..1.5 => "about a second".into(),
            seconds @ ..10.0 => format!("about {seconds:.0} seconds"),
            seconds @ ..90.0 => format!("about {:.0} seconds", (seconds / 5.0).round() * 5.0),
            seconds => format!("about {:.0} minutes", seconds / 60.0),
        }
    }
}
