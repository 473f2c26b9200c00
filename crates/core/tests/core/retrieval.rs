//! Which facts a message gets. How well real embeddings choose is measured by `cargo xtask eval`.

use twofold_core::profile::{Length, Style};

use super::*;

#[test]
fn an_unrelated_question_gets_no_fact_and_the_plain_prompt() {
    let plan = Chat::new().send("Where is Peru?");
    assert_eq!(read(&plan, Pane::Profile), read(&plan, Pane::Plain));
}

#[test]
fn several_facts_are_used_where_several_matter() {
    let mut chat = Chat::with(&["I cook dinner late.", "I live in Leeds.", "I cook dinner outdoors."]);
    let given = chat.about_me("Do I cook dinner?");
    assert!(given.contains("late") && given.contains("outdoors") && !given.contains("Leeds"), "{given}");
}

#[test]
fn a_follow_up_keeps_the_fact_of_the_turn_before() {
    let mut chat = Chat::new();
    chat.send("What should I cook?");
    assert_eq!(chat.about_me("And on Sunday?"), "I cook vegetarian food.");
    assert_eq!(chat.about_me("Where is Peru?"), "");
}

#[test]
fn a_pinned_fact_always_applies_and_one_that_is_off_never_does() {
    let mut chat = Chat::new();
    chat.scene.profile.facts[1].is_pinned = true;
    assert_eq!(chat.about_me("What should I cook?"), "I live in Leeds. I cook vegetarian food.");
    chat.scene.profile.facts.iter_mut().for_each(|fact| fact.is_off = true);
    let plan = chat.send("What else should I cook?");
    assert!(!read(&plan, Pane::Profile).contains("vegetarian") && !read(&plan, Pane::Both).contains("Leeds"));
}

#[test]
fn the_naive_way_and_the_style_reach_only_the_profile_panes() {
    let mut chat = Chat::new();
    chat.scene.settings.is_naive = true;
    chat.scene.profile.style = Style { length: Some(Length::Short), ..Style::default() };
    let plan = chat.send("Where is Peru?");
    insta::assert_snapshot!(read(&plan, Pane::Profile), @r"
    <System> You are a helpful assistant. Answer in two or three sentences.
    The user says: I cook vegetarian food. I live in Leeds. My name is Ana.
    <User> Where is Peru?
    Keep it very short: ten words at most.
    <Assistant>
    ");
    for pane in [Pane::Plain, Pane::Role] {
        assert!(["Leeds", "Ana", "short"].iter().all(|word| !read(&plan, pane).contains(word)));
    }
}
