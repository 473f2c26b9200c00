//! Which recording plays, and when none may. `twofold-eval` holds them to the real model.

use twofold_core::chat::prompt::Prompt;
use twofold_core::domain::profile;
use twofold_core::formats::comparison::Comparison;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::recording::{Playback, RecordedReply, STARTERS};

use super::*;

fn first_screen() -> Scene {
    Scene::new(profile::BUILT_IN[0].clone(), Pane::ALL.into(), "")
}

#[test]
fn every_suggestion_plays_with_its_prompt_and_lens_and_an_export_says_what_it_is() {
    let mut scene = first_screen();
    for (_, message) in STARTERS.into_iter().chain(STARTERS) {
        Playback::new(&scene, message, 0).unwrap().show_in(&mut scene.conversation);
        let (turn, knowledge) = (scene.conversation.last_turn().unwrap(), &Knowledge::new(&scene.profile, &[]));
        assert_eq!((turn.text.as_str(), &turn.parent), (message, &None));
        for (&pane, reply) in &turn.replies {
            let prompt = Prompt::rebuild(&scene.conversation, turn, pane, knowledge).unwrap();
            let recorded = RecordedReply::of(reply, pane, &prompt).unwrap();
            let words = recorded.words();
            assert!(recorded.layout.text.contains(message));
            assert_eq!(words.iter().map(|word| &reply.text[word.range.clone()]).collect::<String>(), reply.text);
            let prompts = 1 + usize::from(pane.has_character()) + usize::from(pane.has_profile());
            assert!(words.iter().all(|word| recorded.alternatives(pane, word).len() == prompts));
            assert_eq!(RecordedReply::of(&Reply { text: "Rewritten".into(), ..reply.clone() }, pane, &prompt), None);
        }
        let export = Comparison { conversation: &scene.conversation, knowledge, omits_profile: false }.to_html();
        assert_eq!(export.matches("Recording of SmolLM2 360M, seed 1").count(), 4);
    }
    assert_eq!(scene.conversation.turns.len(), STARTERS.len(), "one that is played again is only shown again");
}

#[test]
fn no_other_set_up_is_shown_a_recording() {
    let changes: [fn(&mut Scene); 6] = [
        |scene| scene.settings.seed = 2,
        |scene| scene.base_prompt += " Be brief.",
        |scene| scene.character.description += " You are sad.",
        |scene| drop(scene.profile.facts.remove(0)),
        |scene| scene.profile.facts[0].is_off = true,
        |scene| scene.profile.name = "Ana".into(),
    ];
    for (place, change) in changes.into_iter().enumerate() {
        let mut scene = first_screen();
        change(&mut scene);
        assert_eq!(Playback::new(&scene, STARTERS[0].1, 0), None, "change {place}");
    }
    let mut chat = Chat::new();
    chat.send("A real message");
    assert!(!Playback::fits(&chat.scene.conversation));
}
