//! What a card's fields and its lorebook do to the prompt.

use serde_json::{Value, json};
use twofold_core::card;
use twofold_core::character::Character;
use twofold_interface::Request;

use super::*;

fn with_card(mut data: Value) -> Chat {
    data["name"] = "Keeper".into();
    let mut chat = Chat::new();
    chat.scene.character = card::from_json(json!({ "spec": "chara_card_v3", "data": data }), "").unwrap();
    chat
}

/// The texts that the last of `messages` brings into the prompt, in their order there.
fn fired(book: Value, messages: &[&str]) -> Vec<String> {
    let mut chat = with_card(json!({ "character_book": book }));
    messages.iter().for_each(|message| drop(chat.send(message)));
    chat.last_reply(Pane::Role).lore.iter().map(|fired| fired.text.clone()).filter(|text| !text.is_empty()).collect()
}

fn fires(mut entry: Value, messages: &[&str]) -> bool {
    entry["content"] = format!("{}Text", entry["content"].as_str().unwrap_or_default()).into();
    fired(json!({ "entries": [entry] }), messages) == ["Text"]
}

#[test]
fn every_field_takes_its_place_and_none_reaches_the_other_panes() {
    let mut chat = with_card(json!({
        "nickname": "Kee", "description": "{{char}} keeps SECRET maps for {{user}}.", "personality": "Dry", "scenario": "A tower",
        "first_mes": "Unused", "alternate_greetings": ["Come in, {{user}}."], "mes_example": "<START>\n{{user}}: Maps?\n{{char}}: Many.",
        "system_prompt": "Whisper. {{original}}", "post_history_instructions": "Be brief.{{original}}",
        "creator_notes": "NOTES", "creator": "NOTES", "tags": ["NOTES"],
        "extensions": { "depth_prompt": { "prompt": "It rains.", "depth": "1" } },
        "character_book": { "entries": [
            { "keys": ["map"], "content": "SECRET before", "position": "before_char" },
            { "constant": true, "content": "SECRET after" },
            { "keys": ["map"], "content": "@@depth 2\n@@role user\nSECRET deep" },
        ] },
    }));
    chat.scene.conversation.greeting = 1;
    chat.send("Hello");
    let plan = chat.send("A map, please");
    insta::assert_snapshot!(read(&plan, Pane::Role));
    assert!(read(&plan, Pane::Both).contains("maps for Ana."));
    for pane in [Pane::Plain, Pane::Profile] {
        assert!(["SECRET", "Kee", "Come in", "brief", "rains"].iter().all(|word| !read(&plan, pane).contains(word)));
    }
    let stops_at_user = |pane: &str| {
        chat.engine.requests.borrow().iter().any(|request| {
            matches!(request, Request::Generate { slot, steering, .. } if slot == pane && steering.stops.contains(&"\nUser:".into()))
        })
    };
    assert!(stops_at_user("role") && stops_at_user("both") && !stops_at_user("plain"));
}

#[test]
fn keys_match_as_specified() {
    let secondary = |logic: u8| json!({ "keys": ["a"], "selective": true, "secondary_keys": ["b", "c"], "extensions": { "selectiveLogic": logic } });
    for (entry, yes, no) in [
        (json!({ "keys": ["Cat"] }), "a CAT!", "catalogue"),
        (json!({ "keys": ["Cat"], "case_sensitive": true }), "Cat", "cat"),
        (json!({ "keys": ["猫"] }), "私の猫です", "犬"),
        (json!({ "keys": ["/dra(gon|ke)s?/i"] }), "DRAKES", "drama"),
        (json!({ "keys": ["colou?r", "c++"], "use_regex": true }), "color", "dolor"),
        (json!({ "keys": ["/(/", "{{char}}"], "use_regex": true }), "keeper", "/(/"),
        (json!({ "keys": ["a"], "selective": true, "secondary_keys": [] }), "a", "b"),
        (secondary(0), "a b", "a"),
        (secondary(1), "a b", "a b c"),
        (secondary(2), "a", "a c"),
        (secondary(3), "a b c", "a b"),
        (json!({ "keys": ["a"], "content": "@@unknown\n@@@exclude_keys b\n" }), "a", "a b"),
    ] {
        assert!(fires(entry.clone(), &[yes]) && !fires(entry.clone(), &[no]), "{entry}");
    }
    assert!(!fires(json!({ "constant": true, "enabled": false }), &["a"]));
    assert!(!fires(json!({ "keys": ["a"] }), &["a", "b"]), "the key is three messages back");
    assert!(fires(json!({ "keys": ["a"], "content": "@@scan_depth 3\n" }), &["a", "b"]));
    assert!(fires(json!({ "keys": ["a"], "content": "@@keep_activate_after_match\n" }), &["a", "b", "c"]));
    assert!(!fires(json!({ "keys": ["a"], "content": "@@dont_activate_after_match\n" }), &["a", "a"]));
}

#[test]
fn order_budget_and_recursion_decide_what_is_sent() {
    let entries = json!([
        { "keys": ["a"], "content": "one b", "insertion_order": 3, "priority": 9 },
        { "keys": ["b"], "content": "two a {{hidden_key:c}}", "insertion_order": 1, "priority": 1 },
        { "keys": ["c"], "content": "three", "insertion_order": 2, "priority": 5 },
    ]);
    assert_eq!(fired(json!({ "entries": entries }), &["a"]), ["one b"]);
    assert_eq!(fired(json!({ "entries": entries, "recursive_scanning": true }), &["a"]), ["two a", "three", "one b"]);
    assert_eq!(
        fired(json!({ "entries": entries, "recursive_scanning": true, "token_budget": 4 }), &["a"]),
        ["three", "one b"]
    );
}

#[test]
fn only_an_individualized_character_brings_facts_to_role_and_it_follows_their_deletion() {
    let mut chat = with_card(json!({ "description": "{{user}} {{persona}}" }));
    assert!(["Ana", "Leeds"].iter().all(|word| !read(&chat.send("Where do I live?"), Pane::Role).contains(word)));
    chat.scene.character = Character::of_profile(&chat.scene.profile);
    assert!(read(&chat.send("Hi"), Pane::Role).contains("I live in Leeds."));
    chat.scene.character.revise(&chat.scene.profile.facts[1], None);
    assert!(!read(&chat.send("Hi"), Pane::Role).contains("Leeds"));
}
