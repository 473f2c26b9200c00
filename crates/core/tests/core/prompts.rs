//! What each pane's model reads.

use insta::assert_snapshot;
use twofold_core::character::Character;
use twofold_core::knowledge::Knowledge;
use twofold_core::prompt::{Prompt, Source};
use twofold_core::transcript::{Line, transcript};
use twofold_interface::Request;

use super::*;

fn notes(chat: &Chat, pane: Pane) -> Vec<String> {
    let note = |line| if let Line::Note { text, .. } = line { Some(text) } else { None };
    transcript(&chat.scene.conversation, pane, &chat.scene.character, "User").into_iter().filter_map(note).collect()
}

#[test]
fn the_four_panes_differ_only_in_their_personas() {
    let mut chat = Chat::new();
    chat.send("What should I cook?");
    let plan = chat.send("Where in Leeds can I walk?");
    assert_snapshot!(Pane::ALL.map(|pane| format!("# {}\n{}", pane.id(), read(&plan, pane))).join("\n\n"));
    assert!(Pane::ALL.iter().all(|pane| plan.turn.replies[pane].settings == chat.scene.settings));
}

#[test]
fn a_raw_character_is_sent_as_typed() {
    let mut chat = Chat::new();
    chat.scene.character =
        Character { description: " {{char}} as\n typed ".into(), is_raw: true, ..BUILT_IN[0].clone() };
    assert_eq!(read(&chat.send("Hi"), Pane::Role), "<System>  {{char}} as\n typed \n<User> Hi\n<Assistant>");
}

#[test]
fn a_new_character_never_reads_the_old_ones_replies() {
    let mut chat = Chat::new();
    chat.send("First");
    chat.scene.character = BUILT_IN[1].clone();
    assert_eq!(notes(&chat, Pane::Role), ["Bolt speaks from here on, and does not see what other characters said."]);

    let plan = chat.send("Second");
    assert!(!read(&plan, Pane::Role).contains("First") && !read(&plan, Pane::Both).contains("First"));
    assert!(read(&plan, Pane::Profile).contains("First"));
    let speaker = |line| if let Line::Exchange(exchange) = line { Some(exchange.speaker?.name) } else { None };
    let lines = transcript(&chat.scene.conversation, Pane::Role, &chat.scene.character, "User");
    assert_eq!(lines.into_iter().filter_map(speaker).collect::<Vec<_>>(), ["Captain Brine", "Bolt"]);
}

#[test]
fn a_pane_shown_later_starts_empty_and_says_so() {
    let mut chat = Chat::new();
    chat.scene.panes.remove(&Pane::Plain);
    chat.send("First");
    chat.scene.panes.insert(Pane::Plain);
    assert!(!read(&chat.send("Second"), Pane::Plain).contains("First"));
    assert_eq!(notes(&chat, Pane::Plain), ["This pane was shown in mid-conversation, so it starts empty."]);
}

#[test]
fn an_edit_branches_and_keeps_the_old_turn() {
    let mut chat = Chat::new();
    let first = chat.send("First").turn.id;
    chat.send("Mistake");
    chat.scene.parent = Some(first);
    chat.send("Mended");
    let prompt = chat.send("Third");
    assert!(read(&prompt, Pane::Plain).contains("Mended") && !read(&prompt, Pane::Plain).contains("Mistake"));
    assert_eq!(chat.scene.conversation.turns.len(), 4);
}

#[test]
fn a_prompt_is_rebuilt_exactly_until_its_fact_is_deleted() {
    let mut chat = Chat::new();
    chat.send("Hello");
    let turn = chat.send("What should I cook?").turn;
    assert!(!serde_json::to_string(&chat.scene.conversation).unwrap().contains("vegetarian"));

    chat.scene.character.description = "Changed since.".into();
    let rebuilt = |chat: &Chat, pane| {
        Prompt::rebuild(&chat.scene.conversation, &turn, pane, &Knowledge::new(&chat.scene.profile, &[]))
            .unwrap()
            .hash()
    };
    assert!(Pane::ALL.iter().all(|pane| rebuilt(&chat, *pane) == turn.replies[pane].prompt));

    chat.scene.profile.facts.remove(0);
    assert_ne!(rebuilt(&chat, Pane::Profile), turn.replies[&Pane::Profile].prompt);
    let later = chat.send("And then?");
    assert!(read(&later, Pane::Profile).contains("Hello") && !read(&later, Pane::Profile).contains("cook"));
}

#[test]
fn stretches_cover_the_whole_prompt_and_name_their_sources() {
    let mut chat = Chat::new();
    chat.send("Hello");
    let (prompt, text) = &chat.send("What should I cook?").prompts[&Pane::Both];
    let layout = scripted::lay_out(&prompt.messages());
    let stretches = prompt.stretches(&layout);
    assert_eq!(&stretches.iter().map(|stretch| stretch.text.as_str()).collect::<String>(), text);
    assert_eq!(stretches.iter().map(|stretch| stretch.tokens).sum::<usize>(), layout.tokens());
    let from = |source| {
        stretches
            .iter()
            .filter(|stretch| stretch.source == source)
            .map(|stretch| stretch.text.trim())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        from(Source::Profile),
        [
            "The user says: \"I cook vegetarian food.\"\nQuestion:",
            "Answer the user with specific examples that suit them."
        ]
    );
    assert_eq!(from(Source::History), ["Hello", "Reply in both."]);
    assert_eq!(from(Source::Message), ["What should I cook?"]);
    assert_eq!(from(Source::Character).len(), 5);
}

#[test]
fn what_is_read_ahead_is_what_the_next_prompt_starts_with() {
    let mut chat = Chat::new();
    chat.scene.settings = Settings { context: 300, length: 50, ..Settings::default() };
    chat.scene.panes = [Pane::Both].into();
    for _ in 0..40 {
        block_on(chat.scene.read_ahead(&chat.engine, &chat.index)).unwrap();
        let prepared =
            chat.engine.requests.take().into_iter().find_map(|request| {
                if let Request::Prepare { messages, .. } = request { Some(messages) } else { None }
            });
        let sent = chat.send("What should I cook on this day?").prompts[&Pane::Both].0.messages();
        assert_eq!(prepared.unwrap(), sent[..sent.len() - 1]);
    }
    assert!(notes(&chat, Pane::Both)[0].contains("dropped"));
}
