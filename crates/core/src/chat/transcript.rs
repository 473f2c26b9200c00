//! What a pane shows of a conversation, with notes on what its model has not seen.

use crate::base::Id;
use crate::domain::character::Character;
use crate::domain::conversation::{Conversation, Reply};
use crate::domain::opening::Casting;
use crate::domain::opening::Speaker;
use crate::domain::pane::Pane;

pub const STARTS_EMPTY: &str = "This pane was shown in mid-conversation, so it starts empty.";

#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    Exchange(Box<Exchange>),
    /// The card's own words. `before` is absent while another greeting can still be chosen.
    Greeting {
        before: Option<Id>,
        speaker: Speaker,
        text: String,
    },
    /// `before` is the turn that follows it, if any.
    Note {
        before: Option<Id>,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub turn: Id,
    pub message: String,
    pub reply: Reply,
    /// Who replied, which may not be the character that is chosen now.
    pub speaker: Option<Speaker>,
    pub is_hidden: bool,
}

/// `character` is the one that is chosen now, and `user` is what it calls the user.
pub fn transcript(conversation: &Conversation, pane: Pane, character: &Character, user: &str) -> Vec<Line> {
    let mut have_greeted = std::collections::HashSet::new();
    let mut lines = Vec::new();
    let (mut missed, mut dropped, mut previous) = (0, 0, None::<Option<&Id>>);
    let note =
        |lines: &mut Vec<Line>, before: Option<&Id>, text| lines.push(Line::Note { before: before.cloned(), text });
    for turn in conversation.branch(conversation.head.as_ref()) {
        let Some(reply) = turn.replies.get(&pane) else {
            missed += usize::from(!turn.text.is_empty());
            continue;
        };
        let speaker = conversation.speaker(reply);
        let voice = speaker.map(|speaker| (&speaker.character, speaker.name.as_str()));
        let is_shared = conversation.openings.get(&reply.opening).is_some_and(|opening| !opening.company.is_empty());
        for text in
            gaps(std::mem::take(&mut missed), previous, voice.filter(|_| !is_shared && !conversation.story.is_shared()))
        {
            note(&mut lines, Some(&turn.id), text);
        }
        if let Some(speaker) = speaker.filter(|speaker| have_greeted.insert(&speaker.character)) {
            let text = conversation.openings[&reply.opening].greeting.clone();
            lines.extend((!text.is_empty()).then(|| Line::Greeting {
                before: Some(turn.id.clone()),
                speaker: speaker.clone(),
                text,
            }));
        }
        if reply.dropped > std::mem::replace(&mut dropped, reply.dropped) {
            let turns = if dropped == 1 { "turn was".into() } else { format!("{dropped} turns were") };
            note(
                &mut lines,
                Some(&turn.id),
                format!("The context was full, so the oldest {turns} dropped from the prompt. The persona stays."),
            );
        }
        if !reply.recalled.is_empty() {
            note(
                &mut lines,
                Some(&turn.id),
                "Something from before the context was recalled. Prompt shows what.".into(),
            );
        }
        previous = Some(voice.map(|(id, _)| id));
        let exchange = Exchange {
            turn: turn.id.clone(),
            message: turn.text.clone(),
            reply: reply.clone(),
            speaker: speaker.cloned(),
            is_hidden: turn.is_hidden,
        };
        lines.push(Line::Exchange(Box::new(exchange)));
    }
    let next =
        (pane.has_character() && !conversation.story.is_shared()).then_some((&character.id, character.name.as_str()));
    for text in gaps(missed, previous, next) {
        note(&mut lines, None, text);
    }
    let text = Casting { user, greeting: conversation.chosen_greeting(), ..Casting::default() }.greeting_of(character);
    if pane.has_character() && !text.is_empty() && !have_greeted.contains(&character.id) {
        lines.push(Line::Greeting { before: None, speaker: Speaker::of(character), text });
    }
    lines
}

/// `previous` is the character of the pane's last reply, if it has replied. `next` speaks next.
fn gaps(missed: usize, previous: Option<Option<&Id>>, next: Option<(&Id, &str)>) -> impl Iterator<Item = String> {
    let hidden = match (missed, previous) {
        (0, _) => None,
        (_, None) => Some(STARTS_EMPTY.into()),
        (1, _) => Some("This pane was hidden for one message, and has not seen it.".into()),
        _ => Some(format!("This pane was hidden for {missed} messages, and has not seen them.")),
    };
    let switch = next.filter(|&(id, _)| previous.is_some_and(|previous| previous != Some(id)));
    hidden.into_iter().chain(
        switch.map(|(_, name)| format!("{name} speaks from here on, and does not see what other characters said.")),
    )
}
