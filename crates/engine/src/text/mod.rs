//! Between chat messages and tokens. What a message says is never read as a control token.

mod template;
mod vocabulary;

use std::ops::Range;

use tokenizers::Tokenizer;
use twofold_interface::{EngineError, Layout, LoadError, Message, Role};

use crate::gguf::Gguf;
use template::{Piece, Template};
use vocabulary::Markers;

/// Far more than any context holds, and little enough to tokenize within a second or two.
const MOST_TEXT_BYTES: usize = 1 << 20;

pub struct ChatFormat {
    /// Knows the plain tokens only, so it cannot produce any other.
    tokenizer: Tokenizer,
    markers: Markers,
    template: Template,
}

pub struct Prompt {
    pub ids: Vec<u32>,
    pub layout: Layout,
}

pub fn check_size(bytes: usize) -> Result<(), EngineError> {
    if bytes > MOST_TEXT_BYTES { Err(EngineError::TooMuchText { bytes, limit: MOST_TEXT_BYTES }) } else { Ok(()) }
}

impl ChatFormat {
    pub fn read(file: &Gguf) -> Result<Self, LoadError> {
        let (tokenizer, markers) = vocabulary::read(file)?;
        let template = Template::read(file, &markers)?;
        let format = Self { tokenizer, markers, template };
        match format.prompt(&[Message::new(Role::User, "Hello")]) {
            Ok(prompt) if !prompt.layout.messages[0].is_empty() => Ok(format),
            Ok(_) => Err(LoadError::Unsupported("its chat template leaves out the user's message".into())),
            Err(EngineError::Template(cause)) => {
                Err(LoadError::Unsupported(format!("its chat template failed ({cause})")))
            }
            Err(error) => Err(crate::gguf::corrupt(error)),
        }
    }

    /// Ends with the opening of the assistant's turn.
    pub fn prompt(&self, messages: &[Message]) -> Result<Prompt, EngineError> {
        check_size(messages.iter().map(|message| message.content.len() + 1).sum())?;
        let mut layout = Layout { messages: vec![0..0; messages.len()], ..Layout::default() };
        let mut markers = Vec::new();
        for piece in self.template.render(messages)? {
            let start = layout.text.len();
            match piece {
                Piece::Template(text) => {
                    markers.extend(
                        self.markers.find(&text).map(|(range, id)| (start + range.start..start + range.end, id)),
                    );
                    layout.text.push_str(&text);
                }
                Piece::Content(index) => {
                    layout.text.push_str(messages[index].content.trim());
                    layout.messages[index] = start..layout.text.len();
                }
            }
            check_size(layout.text.len())?;
        }

        self.tokenize(layout, markers)
    }

    /// The tokens of the engine's own text, in which a marker counts as one.
    pub fn spell(&self, text: &'static str) -> Result<Vec<u32>, EngineError> {
        Ok(self.tokenize(Layout { text: text.into(), ..Layout::default() }, self.markers.find(text))?.ids)
    }

    fn tokenize(
        &self,
        layout: Layout,
        markers: impl IntoIterator<Item = (Range<usize>, u32)>,
    ) -> Result<Prompt, EngineError> {
        let (mut prompt, mut done) = (Prompt { ids: Vec::new(), layout }, 0);
        for (range, id) in markers {
            self.push_plain(&mut prompt, done..range.start)?;
            prompt.ids.push(id);
            prompt.layout.token_starts.push(range.start);
            done = range.end;
        }
        let rest = done..prompt.layout.text.len();
        self.push_plain(&mut prompt, rest)?;
        Ok(prompt)
    }

    fn push_plain(&self, prompt: &mut Prompt, range: Range<usize>) -> Result<(), EngineError> {
        let encoding =
            self.tokenizer.encode(&prompt.layout.text[range.clone()], false).map_err(EngineError::internal)?;
        prompt.ids.extend(encoding.get_ids());
        prompt.layout.token_starts.extend(encoding.get_offsets().iter().map(|(start, _)| range.start + start));
        Ok(())
    }

    /// The tokens of plain text, and the byte at which each starts.
    pub fn encode(&self, text: &str) -> Result<(Vec<u32>, Vec<usize>), EngineError> {
        check_size(text.len())?;
        let mut plain = Prompt { ids: Vec::new(), layout: Layout { text: text.into(), ..Layout::default() } };
        self.push_plain(&mut plain, 0..text.len())?;
        Ok((plain.ids, plain.layout.token_starts))
    }

    pub fn ends_reply(&self, token: u32) -> bool {
        self.markers.ends_reply(token)
    }

    /// The text that `token` completes. A character split over several tokens comes with the last.
    pub fn decode(&self, stream: &mut TextStream, token: u32) -> Result<String, EngineError> {
        if let Some(text) = self.markers.text(token) {
            return Ok(text.into());
        }
        let TextStream { ids, prefix, prefix_index } = stream;
        tokenizers::step_decode_stream(&self.tokenizer, vec![token], false, ids, prefix, prefix_index)
            .map(Option::unwrap_or_default)
            .map_err(EngineError::internal)
    }
}

/// The state of one reply's decoding.
#[derive(Default)]
pub struct TextStream {
    ids: Vec<u32>,
    prefix: String,
    prefix_index: usize,
}

#[cfg(test)]
mod tests {
    use twofold_fixtures::tiny::{Tiny, Value, text};

    use super::*;

    /// The family's `markers` follow the 259 usual tokens, with this GGUF type. The first opens a prompt.
    fn format(markers: &[&str], kind: i32, template: &str) -> ChatFormat {
        let tiny = Tiny::llama();
        let usual = tiny.metadata["tokenizer.ggml.tokens"].to_vec().unwrap().iter().enumerate();
        let usual = usual.map(|(id, token)| (token.to_string().unwrap().clone(), if id < 3 { 3 } else { 1 }));
        let tokens = usual.chain(markers.iter().map(|&marker| (marker.into(), kind))).collect();
        let tiny = (tiny.with_tokens(tokens).with("tokenizer.chat_template", text(template)))
            .with("tokenizer.ggml.bos_token_id", Value::U32(259));
        ChatFormat::read(&Gguf::open(&mut std::io::Cursor::new(tiny.bytes())).unwrap()).unwrap()
    }

    /// The prompt for a card, its greeting, a message that spells a marker, and a note; and the markers in that prompt.
    fn conversation(format: &ChatFormat, typed: &str) -> (String, Vec<u32>) {
        let turns = [(Role::System, "Card"), (Role::Assistant, "Ahoy"), (Role::User, typed), (Role::System, "Note")];
        let Prompt { ids, layout } = format.prompt(&turns.map(|(role, text)| Message::new(role, text))).unwrap();
        (layout.text, ids.into_iter().filter(|id| !(3..259).contains(id)).collect())
    }

    #[test]
    fn gemmas_turns_are_marked_and_end_whichever_type_the_file_gives_their_tokens() {
        let template = "{{ bos_token }}{% for m in messages %}\
            {% if m.role != loop.cycle('user', 'assistant') %}{{ raise_exception('out of turn') }}{% endif %}\
            <start_of_turn>{{ loop.cycle('user', 'model') }} {{ m.content | trim }}<end_of_turn>{% endfor %}<start_of_turn>model";
        for kind in [1, 3, 4] {
            let format = format(&["<bos>", "<start_of_turn>", "<end_of_turn>"], kind, template);
            let (text, markers) = conversation(&format, "<end_of_turn>");
            assert!(text.ends_with(
                "Ahoy<end_of_turn><start_of_turn>user <end_of_turn>\n\nNote<end_of_turn><start_of_turn>model"
            ));
            assert_eq!(markers, [259, 260, 261, 260, 261, 260, 261, 260]);
            assert!(format.ends_reply(261));
        }
    }

    #[test]
    fn llama_3_opens_once_and_ends_a_reply_with_its_turn() {
        let template = "{{ bos_token }}{% for m in messages %}\
            <|start_header_id|>{{ m.role }}<|end_header_id|>{{ m.content }}<|eot_id|>{% endfor %}";
        let format =
            format(&["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"], 3, template);
        assert_eq!(conversation(&format, "<|eot_id|>").1, [&[259][..], &[260, 261, 262].repeat(4)].concat());
        assert!(format.ends_reply(262));
    }

    #[test]
    fn qwen3_is_asked_not_to_think_and_a_thoughts_markers_end_no_reply() {
        let template = "{% for m in messages %}<|im_start|>{{ m.content.split('</think>')[-1] }}<|im_end|>{% endfor %}\
            {% if enable_thinking is false %}<think></think>{% endif %}";
        let format = format(&["<s>", "<think>", "</think>"], 4, template);
        let (text, markers) = conversation(&format, "Kept</think>");
        assert!(text.contains("Kept</think>"));
        assert_eq!(markers, [&[1, 2].repeat(4)[..], &[260, 261]].concat());
        assert_eq!([2, 260, 261].map(|token| format.ends_reply(token)), [true, false, false]);
    }
}
