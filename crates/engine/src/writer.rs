//! Turns rows of logits into a reply, a token at a time.

use twofold_interface::{Ending, EngineError, Event, Sampling, Usage};

use crate::sampler::Sampler;
use crate::text::{ChatFormat, TextStream};

pub struct Writer {
    sampler: Sampler,
    stream: TextStream,
    most_tokens: usize,
    /// The tokens of the given start, then those written.
    reply: Vec<u32>,
    stops: Stops,
    pub usage: Usage,
}

impl Writer {
    /// `prompt` counts the tokens before the first that is written, `start` included.
    pub fn new(sampling: Sampling, prompt: usize, start: Vec<u32>, stops: Vec<String>) -> Self {
        Self {
            sampler: Sampler::new(sampling),
            stream: TextStream::default(),
            most_tokens: sampling.max_tokens,
            stops: Stops::new(stops, start.is_empty()),
            reply: start,
            usage: Usage { prompt, ..Usage::default() },
        }
    }

    /// The token for the network to read next, if one was written, and what to tell the caller.
    pub fn write(&mut self, logits: &mut [f32], format: &ChatFormat) -> Result<(Option<u32>, Vec<Event>), EngineError> {
        let token = self.sampler.sample(logits, &self.reply).map_err(EngineError::internal)?;
        if format.ends_reply(token) {
            let held = Some(self.stops.flush()).filter(|held| !held.is_empty()).map(Event::Text);
            let end = Event::Generated { ending: Ending::Complete, usage: self.usage };
            return Ok((None, held.into_iter().chain([end]).collect()));
        }
        self.reply.push(token);
        self.usage.written += 1;
        let (mut text, is_cut) = self.stops.pass(&format.decode(&mut self.stream, token)?);
        let ending = if is_cut {
            Some(Ending::Cut)
        } else if self.usage.written >= self.most_tokens {
            text += &self.stops.flush();
            Some(Ending::Length)
        } else {
            None
        };
        let end = ending.map(|ending| Event::Generated { ending, usage: self.usage });
        Ok((Some(token), [Event::Text(text)].into_iter().chain(end).collect()))
    }
}

/// Holds back text that may turn out to be a stop, so that no part of one is ever shown.
struct Stops {
    stops: Vec<String>,
    held: String,
    /// The bytes at the front of `held` that stand for the line break before a reply.
    unwritten: usize,
}

impl Stops {
    fn new(mut stops: Vec<String>, starts_a_line: bool) -> Self {
        stops.retain(|stop| !stop.is_empty());
        let held = String::from(if starts_a_line { "\n" } else { "" });
        Self { stops, unwritten: held.len(), held }
    }

    /// The text that is safe to show, and whether a stop follows it.
    fn pass(&mut self, text: &str) -> (String, bool) {
        self.held.push_str(text);
        let stop = self.stops.iter().filter_map(|stop| self.held.find(stop)).min();
        let may_start_a_stop = |&index: &usize| self.stops.iter().any(|stop| stop.starts_with(&self.held[index..]));
        let safe = stop.or_else(|| self.held.char_indices().map(|(index, _)| index).find(may_start_a_stop));
        (self.release(safe.unwrap_or(self.held.len())), stop.is_some())
    }

    fn flush(&mut self) -> String {
        self.release(self.held.len())
    }

    fn release(&mut self, bytes: usize) -> String {
        let skipped = self.unwritten.min(bytes);
        self.unwritten -= skipped;
        self.held.drain(..bytes).skip(skipped).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(pieces: &[&str]) -> (Vec<String>, bool) {
        let (mut stops, mut texts) = (Stops::new(vec!["\nUser:".into()], true), Vec::new());
        for piece in pieces {
            let (text, is_cut) = stops.pass(piece);
            texts.push(text);
            if is_cut {
                return (texts, true);
            }
        }
        texts.push(stops.flush());
        (texts, false)
    }

    #[test]
    fn no_part_of_a_stop_is_shown_and_nothing_else_is_lost() {
        let texts = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect();
        assert_eq!(shown(&["Hé.\n", "Us", "er", ": no"]), (texts(&["Hé.", "", "", ""]), true));
        assert_eq!(shown(&["User", ":"]), (texts(&["", ""]), true));
        assert_eq!(shown(&["Use", " it\n", "U"]), (texts(&["", "Use it", "", "\nU"]), false));
    }
}
