//! Each profile is offered its own records only.

use twofold_core::domain::character::Character;
use twofold_core::domain::library;

use super::*;

#[test]
fn another_profiles_character_and_conversation_stay_hidden() {
    let [ana, bo] = ["Ana", "Bo"].map(Profile::new);
    let characters = [Character::of_profile(&ana)];
    for (profile, is_offered) in [(&ana, true), (&bo, false)] {
        assert_eq!(library::character(&characters, &profile.id, &characters[0].id).is_some(), is_offered);
        assert_eq!(library::characters(&characters, &profile.id).len(), BUILT_IN.len() + usize::from(is_offered));
    }

    let stored = [Conversation { title: "Mine".into(), ..Conversation::new(Id::random(), ana.id.clone()) }];
    assert_eq!(library::conversation(&stored, &ana.id, &stored[0].id), stored[0]);
    let other = library::conversation(&stored, &bo.id, &stored[0].id);
    assert!(other.id != stored[0].id && other.profile == bo.id && other.title.is_empty());
    assert!(library::conversations(&stored, &bo.id).is_empty());
}

#[test]
fn a_changed_example_is_listed_once_and_stands_in_for_a_profile_that_is_gone() {
    let changed = Profile { facts: Vec::new(), ..library::profile(&[], &"gone".into()) };
    let stored = [changed.clone(), Profile::new("Zed")];
    assert_eq!(library::profile(&stored, &"gone".into()), changed);
    let labels: Vec<_> = library::profiles(&stored, &changed).iter().map(Profile::label).collect();
    assert_eq!(labels, ["Zed", "Leo (example)", "Mia (example)", "Ruth (example)", "Guest (not saved)"]);
}

#[test]
fn the_faces_have_the_chosen_the_recent_and_the_own_in_one_order() {
    let (mut chat, own) = (Chat::new(), [Character { name: "Own".into(), ..Character::blank() }]);
    chat.scene.character = BUILT_IN[15].clone();
    chat.send("Hello");
    let faces = |profile: &Id, chosen: usize| -> Vec<_> {
        library::faces(&own, &chat.conversations(), profile, &BUILT_IN[chosen].id)
            .iter()
            .map(|face| face.id.clone())
            .collect()
    };
    let (profile, shown) = (&chat.scene.profile.id, faces(&chat.scene.profile.id, 12));
    assert_eq!([&shown[0], &shown[7], &shown[8]], [&own[0].id, &BUILT_IN[12].id, &BUILT_IN[15].id]);
    assert_eq!(faces(profile, 0), faces(profile, 1));
    assert!(!faces(&"another".into(), 0).contains(&BUILT_IN[15].id));
}
