//! Turns candidates into a reply, a token at a time.

use std::collections::VecDeque;

use twofold_interface::{Ending, EngineError, Event, Sampling, Usage};

use crate::backend::Shortlist;
use crate::echo::Echoes;
use crate::sampler::Sampler;
use crate::text::{ChatFormat, TextStream};
use crate::thought::{self, Seen, Thought};

pub struct Writer {
    sampler: Sampler,
    stream: TextStream,
    most_tokens: usize,
    /// The tokens of the given start, then those written.
    reply: Vec<u32>,
    thought: Thought,
    /// Tokens to write next, whatever the logits, and not to show.
    dictated: VecDeque<u32>,
    stops: Stops,
    pub echoes: Echoes,
    pub usage: Usage,
}

impl Writer {
    /// `prompt` counts the tokens before the first that is written, `start` included.
    pub fn new(sampling: Sampling, prompt: usize, start: Vec<u32>, stops: Vec<String>) -> Self {
        Self {
            sampler: Sampler::new(sampling),
            stream: TextStream::default(),
            most_tokens: sampling.max_tokens,
            thought: Thought::new(start.is_empty()),
            dictated: VecDeque::new(),
            stops: Stops::new(stops, start.is_empty()),
            reply: start,
            echoes: Echoes::default(),
            usage: Usage { prompt, ..Usage::default() },
        }
    }

    /// The prompt and the longest reply, together.
    pub fn most_tokens(&self) -> usize {
        self.usage.prompt + self.most_tokens
    }

    /// What the next token is to be drawn from.
    pub fn shortlist(&self) -> Shortlist {
        self.sampler.shortlist(&self.reply, self.echoes.penalties(&self.reply))
    }

    /// The token for the model to read next, if one was written, and what to tell the caller.
    pub fn write(
        &mut self,
        candidates: &[(u32, f32)],
        format: &ChatFormat,
    ) -> Result<(Option<u32>, Vec<Event>), EngineError> {
        let dictated = self.dictated.pop_front();
        let token = dictated.map_or_else(|| self.sampler.sample(candidates), Ok).map_err(EngineError::internal)?;
        if dictated.is_none() && format.ends_reply(token) {
            let held = Some(self.flush()).filter(|held| !held.is_empty()).map(Event::Text);
            let end = Event::Generated { ending: Ending::Complete, usage: self.usage };
            return Ok((None, held.into_iter().chain([end]).collect()));
        }
        self.reply.push(token);
        self.usage.written += 1;
        let text = if dictated.is_some() { String::new() } else { format.decode(&mut self.stream, token)? };
        let (mut text, is_cut) = match self.thought.pass(text) {
            Seen::Show(text) => self.stops.pass(&text),
            Seen::Opened => {
                self.dictated = format.spell(thought::CLOSING)?.into();
                (String::new(), false)
            }
        };
        let ending = if is_cut {
            Some(Ending::Cut)
        } else if self.usage.written >= self.most_tokens {
            text += &self.flush();
            Some(Ending::Length)
        } else {
            None
        };
        let end = ending.map(|ending| Event::Generated { ending, usage: self.usage });
        Ok((Some(token), [Event::Text(text)].into_iter().chain(end).collect()))
    }

    fn flush(&mut self) -> String {
        self.stops.flush() + &self.thought.flush()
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

    /// What is shown, and what the model reads, when a model would write `wanted`, a byte at a time.
    fn written(wanted: &'static str) -> (String, String) {
        let mut file = std::io::Cursor::new(twofold_fixtures::tiny::Tiny::llama().bytes());
        let format = ChatFormat::read(&crate::gguf::Gguf::open(&mut file).unwrap()).unwrap();
        let mut writer = Writer::new(
            Sampling { seed: 0, temperature: 0.0, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 100 },
            0,
            Vec::new(),
            Vec::new(),
        );
        let (mut shown, mut read, mut stream) = (String::new(), String::new(), TextStream::default());
        for next in [format.spell(wanted).unwrap(), format.spell("<|im_end|>").unwrap()].concat() {
            for _ in 0..=writer.dictated.len() {
                let (token, events) = writer.write(&[(next, 0.0)], &format).unwrap();
                read.extend(token.map(|token| format.decode(&mut stream, token).unwrap()));
                shown.extend(
                    events.iter().filter_map(|event| if let Event::Text(text) = event { Some(&**text) } else { None }),
                );
            }
        }
        (shown, read)
    }

    #[test]
    fn a_thought_is_closed_at_once_and_never_shown() {
        assert_eq!(written("\n<think>Hello"), ("Hello".into(), "\n<think>\n</think>\n\nHello".into()));
        for reply in ["<thin ice>", " <th", "I <think> so"] {
            assert_eq!(written(reply), (reply.into(), reply.into()));
        }
    }

    #[test]
    fn no_part_of_a_stop_is_shown_and_nothing_else_is_lost() {
        let texts = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect();
        assert_eq!(shown(&["Hé.\n", "Us", "er", ": no"]), (texts(&["Hé.", "", "", ""]), true));
        assert_eq!(shown(&["User", ":"]), (texts(&["", ""]), true));
        assert_eq!(shown(&["Use", " it\n", "U"]), (texts(&["", "Use it", "", "\nU"]), false));
    }
}
