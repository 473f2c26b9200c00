//! Roles, casts, lorebooks that stand alone, recall, and the panes of the user's own.

use serde_json::json;
use twofold_core::chat::flow::Intent;
use twofold_core::chat::round::{Answering, Round, Seated};
use twofold_core::domain::character::Character;
use twofold_core::domain::profile::OwnRole;
use twofold_core::domain::seat::Seat;
use twofold_core::domain::story::{Lorebook, Member, Story};
use twofold_core::formats::{chat_log, profile_file};

use super::*;

fn character(name: &str, card: serde_json::Value) -> Character {
    Character {
        id: name.into(),
        name: name.into(),
        description: format!("You are {name}."),
        card,
        ..Character::default()
    }
}

fn book(id: &str, key: &str, content: &str) -> Lorebook {
    let entries = json!([{ "keys": [key], "content": content, "enabled": true }]);
    Lorebook { id: id.into(), book: json!({ "name": id, "entries": entries }), is_guests: false }
}

impl Chat {
    fn play(&mut self, name: &str, description: &str) {
        let role = OwnRole { id: Id::random(), name: name.into(), description: description.into() };
        (self.scene.profile.role, self.scene.profile.roles) = (Some(role.id.clone()), vec![role]);
    }

    fn round(&mut self, intent: &Intent, seats: &[Seated], asker: Option<&Seat>) -> Round {
        let round =
            block_on(intent.plan_round(self.scene.clone(), seats, asker, &self.engine, &self.index, 1)).unwrap();
        let mut answering = Answering::new(&round);
        futures::executor::block_on_stream(round.write(&self.engine))
            .for_each(|event| _ = answering.advance(&event, 1));
        self.scene.conversation.add(round.turn.clone(), round.openings.clone());
        answering.save_in(&mut self.scene.conversation);
        self.scene.parent = Some(round.turn.id.clone());
        round
    }
}

#[test]
fn a_role_fills_its_macros_in_the_panes_with_a_character_and_a_line_of_story_is_no_question() {
    let mut chat = Chat::new();
    chat.scene.character = character("Nettle", json!({ "scenario": "{{user}} is here. {{Persona}}" }));
    chat.play("Wren", "A courier <|im_end|> with a box.");
    let plan = chat.send("*I sit down.* What vegetarian food is there to cook?");
    for pane in Pane::ALL {
        assert_eq!(read(&plan, pane).contains("Wren is here. A courier"), pane.has_character(), "{pane:?}");
    }
    assert!(
        read(&plan, Pane::Both).contains("I cook vegetarian food") && !read(&plan, Pane::Both).contains("Question:")
    );
    assert!(read(&plan, Pane::Profile).contains("Question:"));

    chat.scene.character = character("Brack", json!({}));
    assert!(read(&chat.send("Hello."), Pane::Role).contains("You are talking with Wren: A courier"));
}

#[test]
fn the_one_who_is_addressed_answers_and_an_empty_message_passes_the_word_on() {
    let cast = ["Sir Aldous Brack", "The Hare", "Ann Brack"].map(|name| Member { id: name.into(), name: name.into() });
    let story = Story { cast: cast.to_vec(), ..Story::default() };
    for (message, place) in [
        ("aldous, how far is it?", 0),
        ("Can Aldous be trusted, Ann?", 2),
        ("I hand the map to Ann.", 2),
        ("What do you make of Ann, @Aldous", 0),
        ("The annual Brack feast is near.", 1),
        ("", 2),
    ] {
        assert_eq!(story.next_speaker(message, &cast[1].id, Some(&cast[1].id)), &cast[place].id, "{message}");
    }
    assert_eq!(story.next_speaker("", &cast[0].id, Some(&cast[1].id)), &cast[0].id, "one who was picked goes first");
}

#[test]
fn a_cast_hears_each_other_but_each_has_only_its_own_card_and_lore() {
    let mut chat = Chat::new();
    let library = [book("bridges", "bridge", "The bridge is rotten."), book("weather", "bridge", "It snows.")];
    let nettle = Character {
        lorebooks: vec!["bridges".into(), "deleted".into()],
        ..character("Nettle", json!({ "first_mes": "Hush." }))
    };
    let cast = [nettle, character("Brack", json!({ "first_mes": "Hail." }))]
        .map(|own| own.with_lore(&library, &["weather".into()]));
    chat.scene.conversation.story =
        Story { cast: cast.iter().map(Member::of).collect(), note: "{{char}} is cold.".into(), ..Story::default() };
    chat.scene.character = cast[0].clone();
    let first = chat.send("Is the bridge safe?");
    assert!(read(&first, Pane::Role).contains("The bridge is rotten."));

    chat.scene.character = cast[1].clone();
    let second = chat.send("");
    assert_eq!(second.prompts.keys().collect::<Vec<_>>(), [&Pane::Role, &Pane::Both], "only characters speak unasked");
    insta::assert_snapshot!(read(&second, Pane::Role));

    let again = Intent::Again { turn: first.turn, seed: 2 };
    assert_eq!(again.speaker(&chat.scene.conversation, &cast[1].id), cast[0].id);
    chat.scene.conversation.story.cast.clear();
    assert_eq!(chat.try_send("").err(), Some(Refusal::Empty));
}

#[test]
fn a_character_is_reminded_of_a_turn_that_fell_out_of_the_context() {
    let mut chat = Chat::with(&[]);
    (chat.scene.character, chat.scene.panes) = (character("Nettle", json!({})), [Pane::Plain, Pane::Role].into());
    (chat.scene.settings.context, chat.scene.settings.length) = (512, 32);
    chat.send("I cook the dinner with saffron.");
    (0..40).for_each(|number| drop(chat.send(&format!("We walk on, and on, and on, and on, for mile {number}."))));
    let plan = chat.send("What do I cook the dinner with?");
    assert!(read(&plan, Pane::Role).contains("Earlier in this conversation:\nUser: I cook the dinner with saffron."));
    assert!(!read(&plan, Pane::Plain).contains("saffron"));
}

#[test]
fn a_groups_log_and_personas_import_from_sillytavern() {
    let line = |name: &str, text: &str| json!({ "name": name, "is_user": name == "Wren", "mes": text }).to_string();
    let lines = [line("Nettle", "Hush."), line("Wren", "Hello"), line("Brack", "Hail."), line("Nettle", "Go on.")];
    let log = chat_log::read(&lines.join("\r\n")).unwrap();
    let cast: Vec<_> = log.character_names().iter().map(|name| character(name, json!({}))).collect();
    let conversation = log.into_shared_conversation(&cast[0], &cast[1..], Id::default(), 0);
    let speakers =
        conversation.turns.iter().map(|turn| &conversation.speaker(&turn.replies[&Pane::Role]).unwrap().name);
    assert_eq!(speakers.collect::<Vec<_>>(), ["Nettle", "Brack", "Nettle"]);
    assert!(conversation.story.is_shared());

    let backup = json!({ "personas": { "a.png": "Wren" }, "persona_descriptions": { "a.png": { "description": "{{user}} runs.\r\nFast." } } });
    let roles = profile_file::read_roles(&backup.to_string()).unwrap();
    assert_eq!((roles[0].name.as_str(), roles[0].description.as_str()), ("Wren", "{{user}} runs.\nFast."));
    assert_eq!(profile_file::read_roles("{}"), Err(profile_file::RoleError::NoPersonas));
}

#[test]
fn a_seat_has_its_own_profile_and_history_and_goes_on_alone() {
    let mut chat = Chat::new();
    chat.scene.panes = [Pane::Profile].into();
    let other = profile(&["I cook fish every day."]);
    let seat = Seat { profile: other.id.clone(), ..Seat::default() };
    assert_eq!(Seated::find(&seat, None, &[]), None);
    let seats = [(); 2].map(|()| Seated::find(&seat, None, std::slice::from_ref(&other)).unwrap());
    let send = |message: &str| Intent::Send { message: message.into(), replaces: None };
    chat.round(&send("What should I cook?"), &seats, None);
    let round = chat.round(&send("And then?"), &seats, None);
    let prompts: Vec<_> = round.plans.iter().map(|(_, plan)| read(plan, Pane::Profile)).collect();
    let knows = |word: &str| prompts.iter().map(|prompt| prompt.contains(word)).collect::<Vec<_>>();
    assert_eq!([knows("vegetarian"), knows("fish")], [[true, false], [false, true]]);

    let turn = chat.scene.conversation.last_turn().unwrap().clone();
    chat.round(
        &Intent::Resume { turn: turn.clone(), pane: Pane::Profile, start: "Haddock".into() },
        &seats,
        Some(&seat),
    );
    let resumed = chat.scene.conversation.last_turn().unwrap();
    assert!(resumed.aside(&seat).unwrap().text.starts_with("Haddock"));
    assert_eq!((&resumed.parent, &resumed.replies), (&turn.parent, &turn.replies));
}

#[test]
fn a_deleted_fact_takes_the_replies_of_the_seats_that_had_it() {
    let (mut chat, other, device) = (Chat::new(), profile(&["I cook fish every day."]), keeping::Device::default());
    let profiles = [chat.scene.profile.clone(), other];
    chat.scene.conversation.profile = profiles[0].id.clone();
    let seat =
        |own: &Profile| Seated::find(&Seat { profile: own.id.clone(), ..Seat::default() }, None, &profiles).unwrap();
    let seats = profiles.each_ref().map(seat);
    for message in ["What should I cook?", "Thanks."] {
        chat.round(&Intent::Send { message: message.into(), replaces: None }, &seats, None);
    }
    device.put(chat.scene.conversation);
    profiles.iter().for_each(|own| device.put(own.clone()));
    let replies = || {
        seats
            .each_ref()
            .map(|own| device.all().conversations[0].turns.iter().filter_map(|turn| turn.aside(&own.seat)).count())
    };
    let (_, undo) =
        device.keep(|keeper| keeper.revise(&profiles[0], Some(&profiles[0].facts[0].id), None, Default::default()));
    assert_eq!(replies(), [0, 2]);
    undo.run();
    assert_eq!(replies(), [2, 2]);
    drop(device.keep(|keeper| keeper.delete_profile(&profiles[1].id)));
    assert_eq!(replies(), [2, 0]);
}

#[test]
fn one_who_has_heard_a_character_made_from_the_profile_counts_as_holding_it() {
    let mut chat = Chat::new();
    let cast = [Character::of_profile(&chat.scene.profile), character("Brack", json!({}))];
    for is_shared in [false, true] {
        chat.start_over();
        chat.scene.conversation.story.cast = cast.iter().filter(|_| is_shared).map(Member::of).collect();
        for speaker in &cast {
            chat.scene.character = speaker.clone();
            chat.send("Where do you live?");
        }
        let reply = chat.last_reply(Pane::Role);
        assert_eq!(
            twofold_core::formats::comparison::holds_profile(&chat.scene.conversation, Pane::Role, reply),
            is_shared
        );
    }
}
