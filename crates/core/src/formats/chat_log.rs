//! SillyTavern's chat log: a header, then a JSON message on each line.
//!
//! The character's side is the `role` pane, and its swipes are a turn's alternatives.

use serde_json::{Value, json};

use crate::base::Id;
use crate::base::Time;
use crate::base::loose::{Loose, MOST_NESTING, over, spelled};
use crate::domain::character::Character;
use crate::domain::character::macros::NEUTRAL_USER;
use crate::domain::conversation::{Author, Conversation, Outcome, Reply, Turn};
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::story::{MOST_IN_CAST, Member};

pub const MOST_FILE_BYTES: usize = 32 << 20;
/// Swipes count too.
const MOST_MESSAGES: usize = 50_000;
const MOST_SWIPES: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LogError {
    #[error("It is not a SillyTavern chat log: its first line is neither a header nor a message.")]
    NotALog,
    #[error("Line {0} is not a chat message.")]
    Line(usize),
    #[error("It has no messages.")]
    Empty,
    #[error("It has more than {MOST_MESSAGES} messages, or {MOST_SWIPES} swipes of one, or comes to more than {} MiB.", MOST_FILE_BYTES >> 20)]
    TooLarge,
}

pub struct Log {
    header: Value,
    messages: Vec<Value>,
}

pub(crate) fn is_line(json: &Value) -> bool {
    ["user_name", "chat_metadata", "mes"].iter().any(|field| json.get(field).is_some())
}

/// Of a message or a swipe. Chub wraps them in an object.
fn words(message: &Value) -> String {
    spelled(message.get("message").unwrap_or(message))
}

fn speaker_name(message: &Value) -> String {
    crate::base::text::shorten(message["name"].text(), 100)
}

fn is_user(message: &Value) -> bool {
    message["is_user"].flag() == Some(true)
}

fn is_hidden(message: &Value) -> bool {
    message["is_system"].flag() == Some(true)
}

pub fn read(text: &str) -> Result<Log, LogError> {
    let (mut log, mut count, mut bytes) = (Log { header: json!({}), messages: Vec::new() }, 0, text.len());
    let mut lines = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    while let Some(line) = lines.next() {
        let number = || text[..lines.byte_offset()].lines().count();
        match line {
            Ok(line) if line.nesting() > MOST_NESTING => return Err(LogError::Line(number())),
            Ok(message) if message.get("mes").is_some() => {
                let swipes = message["swipes"].items().len();
                count += swipes.max(1);
                // Each swipe becomes a turn, with its own copy of the user's message.
                bytes += swipes * log.messages.last().map_or(0, |last| words(&last["mes"]).len());
                if count > MOST_MESSAGES || swipes > MOST_SWIPES || bytes > MOST_FILE_BYTES {
                    return Err(LogError::TooLarge);
                }
                log.messages.push(message);
            }
            Ok(header) if count == 0 && is_line(&header) => log.header = header,
            _ if count == 0 && log.header == json!({}) => return Err(LogError::NotALog),
            Ok(_) => return Err(LogError::Line(number())),
            Err(error) => return Err(LogError::Line(error.line())),
        }
    }
    if log.messages.is_empty() { Err(LogError::Empty) } else { Ok(log) }
}

impl Log {
    /// Newer headers call everyone “unused”, so the messages are asked first.
    pub fn character_name(&self) -> String {
        let spoken = self
            .messages
            .iter()
            .find(|message| !is_user(message) && !is_hidden(message))
            .map(|message| message["name"].text());
        let names = spoken.into_iter().chain([self.header["character_name"].text()]);
        crate::base::text::shorten(
            names.into_iter().find(|name| !["", "unused"].contains(&name.trim())).unwrap_or("Character"),
            100,
        )
    }

    /// All who speak, in the order of their first lines. A group's log has several.
    pub fn character_names(&self) -> Vec<String> {
        let mut names = vec![self.character_name()];
        // SillyTavern's `/sys` speaks under a name of its own, in any chat.
        let is_spoken = |own: &&Value| !is_user(own) && !is_hidden(own) && own["extra"]["type"] != "narrator";
        for name in self.messages.iter().filter(is_spoken).map(speaker_name).filter(|name| !name.is_empty()) {
            if names.len() < MOST_IN_CAST && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// With `character` as the only speaker.
    pub fn into_conversation(self, character: &Character, profile: Id, now: Time) -> Conversation {
        self.into_shared_conversation(character, &[], profile, now)
    }

    /// A line under none of the names of `others` is the `first` one's. A message with no readable date gets that of the one
    /// before it, or `now`.
    pub fn into_shared_conversation(
        self,
        first: &Character,
        others: &[Character],
        profile: Id,
        now: Time,
    ) -> Conversation {
        let mut conversation = Conversation { log: self.header, ..Conversation::new(Id::random(), profile) };
        let mut blank = |character: &Character| {
            let opening = Opening::of_character(character);
            let blank = Reply { outcome: Outcome::Complete, author: Author::Imported, ..Reply::new(Id::of(&opening)) };
            conversation.openings.insert(Id::of(&opening), opening);
            blank
        };
        let (usual, blanks): (_, Vec<_>) = (blank(first), others.iter().map(blank).collect());
        conversation.story.cast =
            [first].into_iter().chain(others).filter(|_| !others.is_empty()).map(Member::of).collect();
        let (mut messages, mut sent) = (self.messages.into_iter().peekable(), now);
        while let Some(first) = messages.next() {
            sent = time(&first["send_date"]).unwrap_or(sent);
            let is_hidden = is_hidden(&first);
            let (mut said, mut answer) = match is_user(&first) {
                true => (
                    first,
                    messages.next_if(|next| !is_user(next) && self::is_hidden(next) == is_hidden).unwrap_or_default(),
                ),
                false => (Value::Null, first),
            };
            let (text, current) = (words(&said.take_out("mes")), words(&answer.take_out("mes")));
            let blank =
                others.iter().position(|own| own.name == speaker_name(&answer)).map_or(&usual, |place| &blanks[place]);
            let mut swipes: Vec<_> = answer.take_out("swipes").items().iter().map(words).collect();
            let stated = answer.take_out("swipe_id").count().filter(|&index| index < swipes.len());
            let shown = stated.or(swipes.iter().position(|swipe| *swipe == current)).unwrap_or(swipes.len());
            swipes.splice(shown..swipes.len().min(shown + 1), [current]);

            let (parent, first) = (conversation.head.clone(), conversation.turns.len());
            for (index, swipe) in swipes.into_iter().enumerate() {
                let replies = [(Pane::Role, Reply { text: swipe, ..blank.clone() })].into();
                let repeats = conversation.turns.get(first).map(|turn| turn.id.clone());
                // The first alternative holds the log's other fields for them all.
                let log = if index == 0 { json!([said, answer]) } else { Value::Null };
                conversation.turns.push(Turn {
                    repeats,
                    replies,
                    is_hidden,
                    log,
                    ..Turn::new(parent.clone(), &text, sent)
                });
            }
            conversation.head = Some(conversation.turns[first + shown].id.clone());
        }
        conversation
    }
}

/// The branch that is showing, as `pane` has seen it.
pub fn write(conversation: &Conversation, pane: Pane) -> String {
    let branch = conversation.branch(conversation.head.as_ref());
    let speaker = |reply| conversation.speaker(reply).map_or("Assistant", |speaker| &speaker.name);
    let first = branch.iter().find_map(|turn| Some((turn.sent, turn.replies.get(&pane)?)));
    let name = first.map_or("Assistant", |(_, reply)| speaker(reply));
    let mut lines = vec![over(
        json!({ "user_name": NEUTRAL_USER, "character_name": name, "chat_metadata": {} }),
        &conversation.log,
    )];
    let line = |name: &str, is_user: bool, sent: Time| json!({ "name": name, "is_user": is_user, "is_system": false, "send_date": sent, "extra": {} });
    let greeting = first.and_then(|(sent, reply)| Some((sent, &conversation.openings.get(&reply.opening)?.greeting)));
    if let Some((sent, greeting)) = greeting.filter(|(_, greeting)| !greeting.is_empty()) {
        lines.push(over(line(name, false, sent), &json!({ "mes": greeting })));
    }
    let mut by_message = std::collections::HashMap::<_, Vec<_>>::new();
    for turn in conversation.turns.iter().filter(|turn| turn.replies.contains_key(&pane)) {
        by_message.entry(turn.origin()).or_default().push(turn);
    }
    for (turn, reply) in branch.iter().filter_map(|turn| Some((turn, turn.replies.get(&pane)?))) {
        let swipes = &by_message[turn.origin()];
        let (said, answer) = (&swipes[0].log[0], &swipes[0].log[1]);
        if !turn.text.is_empty() || !said.is_null() {
            lines.push(over(over(line(NEUTRAL_USER, true, turn.sent), said), &json!({ "mes": turn.text })));
        }
        if !reply.text.is_empty() || !answer.is_null() {
            let mut message = over(over(line(speaker(reply), false, turn.sent), answer), &json!({ "mes": reply.text }));
            // The format has no field for these, and keeps what it does not know.
            if reply.author != Author::Imported || reply.is_joint {
                let remarks: Vec<_> = reply.shortfall().into_iter().chain(reply.credit()).collect();
                if !remarks.is_empty() {
                    *message.place("/extra/twofold") = remarks.join(" ").into();
                }
            }
            if swipes.len() > 1 {
                message["swipes"] = swipes.iter().map(|swipe| swipe.replies[&pane].text.as_str()).collect();
                message["swipe_id"] = swipes.iter().position(|swipe| swipe.id == turn.id).into();
            }
            lines.push(message);
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Reads each of the spellings that SillyTavern has used. One with no zone is taken as UTC.
fn time(date: &Value) -> Option<Time> {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    if let Some(milliseconds) = date.number() {
        return Some(milliseconds.clamp(0.0, 8.64e15) as Time);
    }
    let text = date.text().trim().to_lowercase();
    let zone = text.rfind(['+', '-']).filter(|&sign| text[..sign].contains(':'));
    let numbers = |text: &str| -> Vec<i64> {
        text.split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse::<u16>().ok())
            .map(i64::from)
            .collect()
    };
    let mut parts = numbers(&text[..zone.unwrap_or(text.len())]);
    if let Some(month) = MONTHS.iter().position(|month| text.contains(month)) {
        let (day, year) = (*parts.first()?, *parts.get(1)?);
        parts.splice(..2, [year, month as i64 + 1, day]);
    }
    let part = |index: usize| parts.get(index).copied().unwrap_or(0);
    let hour = if text.ends_with("pm") {
        part(3) % 12 + 12
    } else if text.ends_with("am") {
        part(3) % 12
    } else {
        part(3)
    };
    let offset = zone.map_or(0, |sign| {
        let minutes = match numbers(&text[sign..])[..] {
            [hours, minutes] => 60 * hours + minutes,
            [both] if both >= 100 => 60 * (both / 100) + both % 100,
            [hours] => 60 * hours,
            _ => 0,
        };
        if text[sign..].starts_with('-') { -minutes } else { minutes }
    });
    let day = chrono::NaiveDate::from_ymd_opt(part(0) as i32, part(1) as u32, part(2) as u32)?;
    (1000 * (day.and_hms_opt(0, 0, 0)?.and_utc().timestamp() + 3600 * hour + 60 * (part(4) - offset) + part(5)))
        .try_into()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_date_is_the_same_moment() {
        for date in [
            "1687184400000",
            "June 19, 2023 2:20pm",
            "19 JUNE 2023 14:20",
            "2023-6-19@14h20m00s",
            "2023-6-19 @14h 20m 00s 682ms",
            "2023-06-19T14:20:00.000Z",
            "2023-06-19T09:20:00-05:00",
        ] {
            assert_eq!(time(&date.into()), Some(1_687_184_400_000), "{date}");
        }
        assert_eq!(time(&"soon".into()), None);
    }
}
