//! Expands a card's `{{macros}}`. One that is unknown or broken stays as it was typed.

use std::cell::{Cell, RefCell};

use super::Character;
use crate::base::loose::Loose;
use crate::domain::lore::Expand;

/// What `{{user}}` becomes where the profile has no say.
pub const NEUTRAL_USER: &str = "User";
const MOST_DEPTH: usize = 8;
/// Counts all that is read and written on the way, so that no card can make expansion slow.
const MOST_WORK_BYTES: usize = 1_000_000;
/// Stands for `{{trim}}` until the text around it is known.
const TRIM: char = '\u{e000}';

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MacroError {
    #[error("Its macros are nested more than {MOST_DEPTH} deep, or refer to themselves.")]
    TooDeep,
    #[error("Its macros expand to more than {MOST_WORK_BYTES} bytes.")]
    TooLong,
}

#[derive(Clone)]
pub struct Macros<'a> {
    character: &'a Character,
    user: &'a str,
    original: String,
    shows_hidden_keys: bool,
    random: RefCell<fastrand::Rng>,
    work: Cell<usize>,
}

impl<'a> Macros<'a> {
    pub fn new(character: &'a Character, user: &'a str, seed: u64) -> Self {
        let random = RefCell::new(fastrand::Rng::with_seed(seed));
        Self { character, user, original: String::new(), shows_hidden_keys: false, random, work: Cell::new(0) }
    }

    /// For a text that replaces `original`.
    pub fn replacing(&self, original: &str) -> Self {
        Self { original: original.into(), ..self.clone() }
    }

    /// For the text that a lorebook scans when one entry calls up another.
    pub fn with_hidden_keys(&self) -> Self {
        Self { shows_hidden_keys: true, ..self.clone() }
    }

    /// Trimmed. Past a limit, the text stays unexpanded.
    pub fn expand(&self, text: &str) -> String {
        self.try_expand(text).unwrap_or_else(|_| text.into())
    }

    pub fn try_expand(&self, text: &str) -> Result<String, MacroError> {
        let text = self.expand_at(text, 0)?;
        Ok(text.split(TRIM).map(|part| part.trim_matches('\n')).collect::<String>().trim().into())
    }

    fn spend(&self, bytes: usize) -> Result<(), MacroError> {
        self.work.set(self.work.get().saturating_add(bytes));
        if self.work.get() > MOST_WORK_BYTES { Err(MacroError::TooLong) } else { Ok(()) }
    }

    fn expand_at(&self, text: &str, depth: usize) -> Result<String, MacroError> {
        self.spend(text.len())?;
        let text = text.replace("\r\n", "\n");
        // Where each macro that is still open starts in the output. Inner ones close, and so expand, first.
        let (mut output, mut open, mut rest) = (String::new(), Vec::new(), text.as_str());
        while let Some(first) = rest.chars().next() {
            let tag = ["<bot>", "<char>", "<user>"]
                .into_iter()
                .find(|tag| first == '<' && rest.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag)));
            let mut length = 2;
            if let Some(tag) = tag {
                let name = if tag == "<user>" { self.user } else { self.character.called() };
                self.spend(name.len())?;
                output += name;
                length = tag.len();
            } else if rest.starts_with("{{") && !rest.starts_with("{{{") {
                open.push(output.len());
                output += "{{";
            } else if let Some(start) = open.pop_if(|_| rest.starts_with("}}")) {
                output += "}}";
                self.spend(output.len() - start)?;
                if let Some(value) = self.value(&output[start + 2..output.len() - 2], start, depth)? {
                    self.spend(value.len())?;
                    output.replace_range(start.., &value);
                }
            } else {
                output.push(first);
                length = first.len_utf8();
            }
            rest = &rest[length..];
        }
        Ok(output)
    }

    /// `place` tells one `{{pick}}` from another.
    fn value(&self, inside: &str, place: usize, depth: usize) -> Result<Option<String>, MacroError> {
        let (name, argument) = inside.split_once(':').unwrap_or((inside, ""));
        let field =
            |text: &str| if depth < MOST_DEPTH { self.expand_at(text, depth + 1) } else { Err(MacroError::TooDeep) };
        let choose = |random: &mut fastrand::Rng| {
            let options: Vec<String> = match argument.strip_prefix(':') {
                Some(list) => list.split("::").map(String::from).collect(),
                None => argument.replace("\\,", "\0").split(',').map(|option| option.replace('\0', ",")).collect(),
            };
            options[random.u32(..options.len() as u32) as usize].trim().to_owned()
        };
        Ok(Some(match name.trim().to_lowercase().as_str() {
            "char" => self.character.called().into(),
            "user" => self.user.into(),
            "original" => self.original.clone(),
            "random" => choose(&mut self.random.borrow_mut()),
            "pick" => {
                choose(&mut fastrand::Rng::with_seed(u64::from(crc32fast::hash(inside.as_bytes())) + place as u64))
            }
            "roll" => match argument.trim().trim_start_matches("1d").trim_start_matches(['d', 'D']).parse::<u32>() {
                Ok(sides) if sides > 0 => self.random.borrow_mut().u32(1..=sides).to_string(),
                _ => return Ok(None),
            },
            "reverse" => argument.chars().rev().collect(),
            "hidden_key" if self.shows_hidden_keys => format!(" {argument} "),
            // `persona` is the user's description, which a card is never given.
            "hidden_key" | "comment" | "noop" | "persona" => String::new(),
            comment if comment.starts_with("//") => String::new(),
            "newline" => "\n".into(),
            "trim" => TRIM.into(),
            "description" => field(&self.character.description)?,
            "mesexamples" => field(&super::examples::write(&self.character.examples))?,
            name @ ("personality" | "scenario") => field(self.character.card[name].text())?,
            _ => return Ok(None),
        }))
    }
}

impl Expand for Macros<'_> {
    fn as_prompted(&self, text: &str) -> String {
        self.expand(text)
    }

    fn as_scanned(&self, text: &str) -> String {
        self.with_hidden_keys().expand(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str, seed: u64) -> Result<String, MacroError> {
        let character = Character { name: "Ada".into(), description: text.into(), ..Character::blank() };
        Macros::new(&character, "Bo", seed).try_expand(text)
    }

    #[test]
    fn each_macro_does_what_the_specification_says() {
        for (text, expected) in [
            ("{{CHAR}}, <bot> and <USER> greet {{user}}", "Ada, Ada and Bo greet Bo"),
            ("{{reverse:{{char}}}}{{// note}}{{comment: x}}{{hidden_key:y}}", "adA"),
            (r"{{random:a\,b}} {{pick::c, d}} {{roll:d1}}", "a,b c, d 1"),
            ("a\r\n{{trim}}\nb{{newline}}c", "ab\nc"),
            ("{{weather}} {{char} {{roll:0}} {{{char}}}", "{{weather}} {{char} {{roll:0}} {Ada}"),
        ] {
            assert_eq!(expand(text, 1).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn random_follows_the_seed_and_pick_does_not() {
        let distinct =
            |text| (0..30).map(|seed| expand(text, seed).unwrap()).collect::<std::collections::BTreeSet<_>>();
        assert_eq!((distinct("{{random:a,b,c}}").len(), distinct("{{pick:a,b,c}}").len()), (3, 1));
    }

    #[test]
    fn runaway_expansion_is_refused() {
        assert_eq!(expand("{{description}}", 0), Err(MacroError::TooDeep));
        assert_eq!(expand(&("{{x".repeat(20_000) + &"}}".repeat(20_000)), 0), Err(MacroError::TooLong));
    }
}
