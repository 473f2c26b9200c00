//! Suggesting facts, and giving them up again.

use proptest::prelude::*;

use super::*;

fn suggested(chat: &mut Chat, message: &str) -> Vec<String> {
    chat.send(message).suggestions.into_iter().map(|suggestion| suggestion.fact.text).collect()
}

/// Sends a message, and accepts what it suggests.
fn teach(chat: &mut Chat, message: &str) -> twofold_core::profile::Revision {
    let suggestion = chat.send(message).suggestions.remove(0);
    let revision =
        chat.scene.profile.revision(&chat.conversations(), suggestion.replaces.as_ref(), Some(suggestion.fact));
    chat.scene.profile.revise(&revision);
    revision
}

fn everything_read(chat: &mut Chat, message: &str) -> String {
    chat.send(message).prompts.into_values().map(|(_, text)| text).collect()
}

#[test]
fn only_statements_in_earnest_yield_facts() {
    let nothing = [
        "Do I have a dog?",
        "If I have a dog, must I walk it?",
        "He wrote “I have a dog”.",
        "> I have a dog.",
        "*bows low* I am the king of Mars.",
        "Pretend that you are a vet. I have a dragon.",
        "I have a question.",
    ];
    for message in nothing {
        assert_eq!(suggested(&mut Chat::with(&[]), message), [""; 0], "{message}");
    }
    assert_eq!(
        suggested(&mut Chat::with(&[]), "oh and i keep bees, ducks and hens, so what do they eat?"),
        ["I keep bees, ducks and hens."]
    );
}

#[test]
fn talk_to_a_character_alone_leaves_no_fact_and_no_memory() {
    let mut chat = Chat::with(&[]);
    chat.scene.panes = [Pane::Role].into();
    let plan = chat.send("I am a sailor.");
    assert!(plan.suggestions.is_empty() && plan.turn.gist.is_none());
}

#[test]
fn what_recurs_is_proposed_once() {
    let mut chat = Chat::with(&[]);
    let counts: Vec<_> = (0..4).map(|_| suggested(&mut chat, "I went swimming today.").len()).collect();
    assert_eq!(counts, [0, 0, 1, 0]);
}

#[test]
fn a_superseded_fact_stays_out_of_every_later_prompt_until_that_is_undone() {
    let mut chat = Chat::with(&[]);
    teach(&mut chat, "I live in Rome.");
    assert_eq!(chat.about_me("Where do I live?"), "I live in Rome.");
    let revision = teach(&mut chat, "I live in Turin now.");
    assert_eq!(chat.last_reply(Pane::Profile).uses, []);

    let read = everything_read(&mut chat, "Where do I live?");
    assert!(read.contains("Turin") && !read.contains("Rome"), "{read}");
    chat.start_over();
    assert!(!everything_read(&mut chat, "Did I live in some other place before?").contains("Rome"));

    chat.scene.profile.undo(&revision);
    assert_eq!(chat.scene.profile.facts.iter().map(|fact| fact.text.as_str()).collect::<Vec<_>>(), ["I live in Rome."]);
    assert!(chat.scene.profile.withdrawn.is_empty());
}

#[test]
fn a_deleted_fact_takes_its_repetitions_and_echoes_along_and_can_be_erased() {
    let mut chat = Chat::with(&[]);
    chat.send("Good morning to you.");
    let fact = teach(&mut chat, "I keep ferrets.").new.unwrap();
    chat.send("As you know, I keep ferrets, you see.");
    let echo = chat.send("Tell a joke.").turn.id;
    let reply = Reply { text: "A ferret walks into a bar.".into(), ..chat.last_reply(Pane::Role).clone() };
    chat.scene.conversation.set_reply(&echo, Pane::Role, reply);

    let revision = chat.scene.profile.revision(&chat.conversations(), Some(&fact.id), None);
    chat.scene.profile.revise(&revision);
    let read = everything_read(&mut chat, "What do I keep?");
    assert!(read.contains("Good morning") && !read.contains("ferret"), "{read}");

    revision.traces.erase(&mut chat.scene.conversation);
    let Scene { conversation, profile, .. } = &chat.scene;
    assert!(!serde_json::to_string(&(conversation, profile)).unwrap().contains("ferret"));
    assert_eq!(conversation.branch(conversation.head.as_ref()).len(), 3);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_fact_is_always_the_users_own_words(
        parts in prop::collection::vec(prop::sample::select(vec![
            "I ", "my dog ", "love ", "is ", "have ", "not ", "Zoë ", "İ", "東京", "and ", "so ", ", ", ". ", "? ", "\"", "’", "'", "*", "—", "`", " ",
        ]), 1..14),
    ) {
        let message = format!("I {}", parts.concat());
        let tidy = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
        for fact in suggested(&mut Chat::with(&[]), &message) {
            prop_assert!(tidy(&message).contains(tidy(&fact).trim_end_matches('.')), "{fact:?} is not in {message:?}");
        }
    }
}
