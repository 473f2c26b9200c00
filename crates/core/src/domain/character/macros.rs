//! Expands a card's `{{macros}}`. One that is unknown or broken stays as it was typed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use super::Character;
use super::variables::Variables;
use crate::base::loose::Loose;
use crate::base::{Time, clock};
use crate::domain::lore::Expand;

/// What `{{user}}` becomes where the profile has no say.
pub const NEUTRAL_USER: &str = "User";
const MOST_DEPTH: usize = 8;
/// Counts all that is read and written on the way, so that no card can make expansion slow.
const MOST_WORK_BYTES: usize = 1_000_000;
const MOST_DICE: u32 = 1000;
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
    /// Shared with the copies, which expand other fields of the same prompt.
    variables: Rc<RefCell<Variables>>,
    time: Time,
    unknown: RefCell<BTreeSet<String>>,
}

impl<'a> Macros<'a> {
    pub fn new(character: &'a Character, user: &'a str, seed: u64) -> Self {
        Self {
            character,
            user,
            original: String::new(),
            shows_hidden_keys: false,
            random: RefCell::new(fastrand::Rng::with_seed(seed)),
            work: Cell::new(0),
            variables: Rc::new(RefCell::new(Variables::of_card(&character.card))),
            time: 0,
            unknown: RefCell::default(),
        }
    }

    /// Goes on with the same variables, at another time and with other dice.
    pub(crate) fn at(self, time: Time, seed: u64) -> Self {
        Self { time, random: RefCell::new(fastrand::Rng::with_seed(seed)), ..self }
    }

    /// Expands a greeting, or the first where none is chosen, so that what follows has the variables that it sets.
    /// It does not follow the seed, since it is on show before any reply.
    pub(crate) fn greeted(self, greeting: Option<usize>, time: Time) -> (Self, String) {
        let greetings = self.character.greetings();
        let chosen = greeting.and_then(|index| greetings.get(index)).or(greetings.first());
        let text = self.clone().at(time, 0).expand(chosen.unwrap_or(&""));
        (self, if greeting.is_some() { text } else { String::new() })
    }

    /// The names of the macros that have stayed as they were typed.
    pub(crate) fn unknown(self) -> BTreeSet<String> {
        self.unknown.into_inner()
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
        let (name, argument) = inside.trim_start().split_once([':', ' ']).unwrap_or((inside, ""));
        let (name, plain) = (name.trim().to_lowercase(), argument.trim_start_matches(':'));
        let spell = |hours, format| clock::spell(clock::reading(self.time, hours), format);
        let field =
            |text: &str| if depth < MOST_DEPTH { self.expand_at(text, depth + 1) } else { Err(MacroError::TooDeep) };
        let choose = |random: &mut fastrand::Rng| {
            let options: Vec<String> = match argument.strip_prefix(':') {
                Some(list) => list.split("::").map(String::from).collect(),
                None => argument.replace("\\,", "\0").split(',').map(|option| option.replace('\0', ",")).collect(),
            };
            options[random.u32(..options.len() as u32) as usize].trim().to_owned()
        };
        Ok(Some(match name.as_str() {
            // `{{user name}}` is not `{{user}}`.
            "char" | "user" if !argument.trim().is_empty() => return Ok(None),
            "char" => self.character.called().into(),
            "user" => self.user.into(),
            "original" => self.original.clone(),
            "random" => choose(&mut self.random.borrow_mut()),
            "pick" => {
                choose(&mut fastrand::Rng::with_seed(u64::from(crc32fast::hash(inside.as_bytes())) + place as u64))
            }
            "roll" => return Ok(roll(plain, &mut self.random.borrow_mut()).map(|total| total.to_string())),
            "time" => spell(utc_offset(plain), "LT"),
            zoned if zoned.starts_with("time_utc") => spell(utc_offset(&zoned["time_".len()..]), "LT"),
            "date" => spell(None, "LL"),
            "weekday" => spell(None, "dddd"),
            "isotime" => spell(None, "HH:mm"),
            "isodate" => spell(None, "YYYY-MM-DD"),
            "datetimeformat" => spell(None, plain.trim()),
            "reverse" => plain.chars().rev().collect(),
            "hidden_key" if self.shows_hidden_keys => format!(" {argument} "),
            // A role has filled in `persona` by now, and the profile never does.
            "hidden_key" | "comment" | "noop" | "persona" => String::new(),
            comment if comment.starts_with("//") => String::new(),
            "newline" => "\n".into(),
            "trim" => TRIM.into(),
            "description" => field(&self.character.description)?,
            "mesexamples" => field(&super::examples::write(&self.character.examples))?,
            name @ ("personality" | "scenario") => field(self.character.card[name].text())?,
            _ => {
                self.spend(self.variables.borrow().bytes_of(plain))?;
                let value = self.variables.borrow_mut().apply(&name, plain);
                self.unknown.borrow_mut().extend(value.is_none().then_some(name));
                return Ok(value);
            }
        }))
    }
}

/// The total of dice such as `2d6+1`, `1d8+1d6`, `d20`, or just `6`.
fn roll(formula: &str, random: &mut fastrand::Rng) -> Option<i64> {
    let (formula, mut dice_left) = (formula.to_lowercase().replace(' ', "").replace('-', "+-"), MOST_DICE);
    let term = |(place, term): (usize, &str)| {
        let (sign, term) = term.strip_prefix('-').map_or((1, term), |term| (-1, term));
        let Some((count, sides)) = term.split_once('d').or((place == 0).then_some(("", term))) else {
            return term.parse::<u32>().ok().map(|bonus| sign * i64::from(bonus));
        };
        let count = if count.is_empty() { 1 } else { count.parse().ok()? };
        let sides = sides.parse::<u32>().ok().filter(|&sides| sides > 0)?;
        dice_left = dice_left.checked_sub(count)?;
        Some(sign * (0..count).map(|_| i64::from(random.u32(1..=sides))).sum::<i64>())
    };
    formula.split('+').enumerate().map(term).sum()
}

/// The hours of a zone such as `UTC+2`.
fn utc_offset(zone: &str) -> Option<i8> {
    zone.trim().to_lowercase().strip_prefix("utc")?.parse().ok()
}

impl Expand for Macros<'_> {
    fn as_prompted(&self, text: &str) -> String {
        self.expand(text)
    }

    fn as_scanned(&self, text: &str) -> String {
        // A copy of the variables costs as much as they hold, so only a text that may change one gets its own.
        let may_change = text.to_ascii_lowercase().contains("var");
        let copy = may_change.then(|| Rc::new(RefCell::new(self.variables.borrow().clone())));
        let scanning = Macros { variables: copy.unwrap_or_else(|| self.variables.clone()), ..self.with_hidden_keys() };
        scanning.expand(text)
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
    fn variables_and_dice_work_as_in_sillytavern() {
        for (text, expected) in [
            ("{{setvar::a::x::y}}{{getvar::a}}|{{getvar::b}}|{{getglobalvar::a}}", "x::y||"),
            ("{{incvar::n}} {{addvar::n::2.5}}{{decvar:: n }} {{GetVar n}}", "1 2.5 2.5"),
            ("{{addglobalvar::s::a}}{{addglobalvar::s::{{char}}}}{{getglobalvar::s}}", "aAda"),
            ("{{setvar::a::}}{{hasvar::a}}{{deletevar::a}} {{hasvar::a}}", "true false"),
            ("{{setvar x 4}}{{getvar x}} {{roll:2d1+3d1-1d1}}", "4 4"),
            ("{{roll:3d1}} {{roll 2D1+5}} {{roll::d1 - 4}} {{roll:9999d6}}", "3 7 -3 {{roll:9999d6}}"),
        ] {
            assert_eq!(expand(text, 1).as_deref(), Ok(expected));
        }
        let totals: BTreeSet<_> =
            (0..400).map(|seed| expand("{{roll:2d6}}", seed).unwrap().parse::<u8>().unwrap()).collect();
        assert_eq!(totals, (2..=12).collect());
        assert_eq!(expand(&"{{addvar::s::x{{getvar::s}}}}".repeat(40), 0), Err(MacroError::TooLong));
    }

    #[test]
    fn times_are_spelled_as_in_sillytavern() {
        use chrono::TimeZone;
        let (character, time) = (Character::blank(), chrono::Local.with_ymd_and_hms(2026, 3, 2, 15, 4, 5).unwrap());
        let at = |time: i64, text| Macros::new(&character, "", 0).at(time as Time, 0).expand(text);
        assert_eq!(
            at(
                time.timestamp_millis(),
                "{{weekday}}, {{date}}, {{time}}; {{isodate}} {{isotime}}; {{datetimeformat [Day] Do MMM, h:mm a}}"
            ),
            "Monday, March 2, 2026, 3:04 PM; 2026-03-02 15:04; Day 2nd Mar, 3:04 pm"
        );
        assert_eq!(at(60_000, "{{time_UTC+2}} {{time::UTC-1}}"), "2:01 AM 11:01 PM");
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
