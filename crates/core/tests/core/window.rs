//! Conversations, messages and personas that do not fit.

use proptest::prelude::*;
use twofold_core::conversation::Outcome;

use super::*;

fn small_chat() -> Chat {
    let mut chat = Chat::new();
    chat.scene.settings = Settings { context: 450, length: 50, ..Settings::default() };
    chat
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_long_chat_drops_its_oldest_turns_now_and_then(lengths in prop::collection::vec(1..25usize, 60)) {
        let (mut chat, mut rereads, mut previous) = (small_chat(), 0, String::new());
        chat.scene.panes = [Pane::Role].into();
        for (index, length) in lengths.iter().enumerate() {
            let plan = chat.send(&format!("turn{index}.{}", " word".repeat(*length)));
            let (text, reply) = (read(&plan, Pane::Role), chat.last_reply(Pane::Role));
            prop_assert!(reply.usage.prompt <= 400 && text.contains(&chat.scene.character.system_prompt()));
            for earlier in 0..=index {
                prop_assert_eq!(text.contains(&format!("turn{earlier}.")), earlier >= reply.dropped);
            }
            prop_assert!(reply.dropped < index.max(1), "the previous turn is kept");
            rereads += usize::from(!text.starts_with(&previous));
            previous = text.into();
        }
        prop_assert!((1..=8).contains(&rereads), "{rereads} of 60 turns were read afresh");
    }
}

#[test]
fn a_larger_context_brings_dropped_turns_back() {
    let mut chat = small_chat();
    (0..30).for_each(|_| _ = chat.send(&"word ".repeat(20)));
    assert!(chat.last_reply(Pane::Plain).dropped > 0);
    chat.scene.settings.context = 4096;
    chat.send("More");
    assert_eq!(chat.last_reply(Pane::Plain).dropped, 0);
}

#[test]
fn a_message_that_cannot_fit_is_refused_with_the_true_limit() {
    for words in [500, 1_000_000] {
        let mut chat = small_chat();
        let Err(Refusal::TooLong { limit, .. }) = chat.try_send(&"word ".repeat(words)) else { panic!() };
        assert!(chat.scene.conversation.turns.is_empty());
        assert!(chat.try_send(&"word ".repeat(limit + 1)).is_err());
        assert!(chat.send(&"word ".repeat(limit)).prompts.contains_key(&Pane::Plain));
    }
}

#[test]
fn a_persona_that_cannot_fit_fails_only_its_own_panes() {
    let mut chat = small_chat();
    chat.scene.character.description = "word ".repeat(500);
    let plan = chat.send("Hello");
    assert_eq!(plan.prompts.into_keys().collect::<Vec<_>>(), [Pane::Plain, Pane::Profile]);
    let reply = chat.last_reply(Pane::Role);
    assert!(
        matches!(&reply.outcome, Outcome::Failed(cause) if cause.contains(&format!("{} tokens over", reply.usage.prompt - 400)))
    );
    assert_eq!(chat.last_reply(Pane::Plain).outcome, Outcome::Complete);
}
