//! Recall from earlier conversations, and from turns that left the window.

use twofold_core::memory::{Amendment, collect};

use super::*;

const DAY: u64 = 86_400_000;

#[test]
fn what_was_said_a_conversation_ago_is_recalled_under_its_own_profile_only() {
    let mut chat = Chat::with(&[]);
    chat.send("I keep ferrets. Is that odd?");
    assert_eq!(chat.about_me("Do I keep ferrets?"), "", "it is still in the window");
    chat.start_over();
    assert_eq!(chat.about_me("Do I keep ferrets?"), "I keep ferrets.");
    assert_eq!(chat.last_reply(Pane::Role).uses, []);

    chat.scene.profile = profile(&[]);
    chat.start_over();
    assert_eq!(chat.about_me("Do I keep ferrets?"), "");
}

#[test]
fn what_was_said_fifty_turns_ago_is_recalled_after_it_left_the_window() {
    let mut chat = Chat::with(&[]);
    chat.scene.settings = Settings { context: 300, length: 50, ..Settings::default() };
    chat.send("I keep ferrets.");
    (0..50).for_each(|number| _ = chat.send(&format!("What is {number} times {number}?")));
    assert_eq!(chat.about_me("Do I keep ferrets?"), "I keep ferrets.");
}

#[test]
fn fading_lowers_rank_and_recall_strengthens() {
    let mut chat = Chat::with(&[]);
    for colour in ["brown", "white", "black"] {
        chat.send(&format!("My ferret eats {colour} mice."));
        chat.send(&format!("I brush {colour} ferret coats."));
        chat.now += 10 * DAY;
    }
    chat.start_over();
    assert_eq!(chat.about_me("Do I brush ferret coats?"), "I brush white ferret coats. I brush black ferret coats.");

    let memories = collect(&chat.conversations(), &chat.scene.profile);
    let retention =
        |text: &str| memories.iter().find(|memory| memory.text == text).unwrap().retention(chat.now + 10 * DAY);
    assert!((retention("I brush black ferret coats.") - (-1f32).exp()).abs() < 1e-3);
    assert!((retention("My ferret eats black mice.") - (-4f32).exp()).abs() < 1e-3);

    chat.now += 9999 * DAY;
    assert!(
        chat.about_me("Do I brush brown ferret coats?").ends_with("I brush brown ferret coats."),
        "fading must never lose a memory"
    );
}

#[test]
fn a_memory_can_be_edited_and_switched_off() {
    let mut chat = Chat::with(&[]);
    let id = chat.send("I keep ferrets.").turn.id;
    let mut recall_with = |amendment| {
        chat.start_over();
        chat.scene.profile.amendments.insert(id.clone(), amendment);
        chat.about_me("Do I keep ferrets?")
    };
    assert_eq!(
        recall_with(Amendment { text: Some("I keep two ferrets.".into()), ..Amendment::default() }),
        "I keep two ferrets."
    );
    assert_eq!(recall_with(Amendment { is_off: true, ..Amendment::default() }), "");
}

#[test]
fn a_later_statement_silences_the_one_that_it_contradicts() {
    let mut chat = Chat::with(&[]);
    chat.send("I live in Rome.");
    chat.send("I live in Turin.");
    chat.start_over();
    assert_eq!(chat.about_me("Do I live far?"), "I live in Turin.");
}
