//! Routing, visibility and stop rules, against a scripted model.

use serde_json::{Value, json};
use twofold_core::character::Character;
use twofold_core::link::LinkError;
use twofold_core::stage::{self, Backstage, Derailment, Ending, Run, Scenario, SharedScenario};

use super::*;

fn file(steps: Value) -> Value {
    let cast = json!([{ "role": "ann", "brief": "HIDDEN" }, { "role": "bob" }, { "role": "cy", "character": "bolt" }]);
    json!({ "version": 1, "title": "Test", "task": "TASK", "cast": cast, "steps": steps, "stop": { "messages": 20 } })
}

fn start(file: &Value) -> Run {
    Run::new(Scenario::of_file(file).unwrap(), Settings::default(), &|id| Character::built_in(id).cloned()).unwrap()
}

fn built_in(id: &str) -> Run {
    start(&stage::BUILT_IN.iter().find(|scenario| scenario.id.as_str() == id).unwrap().file)
}

fn step(run: &mut Run, engine: &Scripted) {
    let facts = ["I love dinosaurs.".to_owned()];
    block_on(run.advance(&Backstage {
        engine,
        library: &BUILT_IN,
        facts: &facts,
        purchases: &["lute".into()],
        show: &|_, _| {},
    }))
    .unwrap();
}

/// Every step goes through the stored form, as it may after a reload.
fn play(mut run: Run, replies: &[&str]) -> Run {
    let engine = Scripted::saying(
        replies.iter().map(|&reply| reply.into()).chain((0..200).map(|number| format!("Line{number}."))),
    );
    while run.ended.is_none() {
        for cue in run.cues().into_iter().filter(|cue| cue.is_awaited) {
            let line = run.stand_in(&cue.role).unwrap().to_owned();
            run.answer(&cue.role, &line);
        }
        step(&mut run, &engine);
        run = serde_json::from_str(&serde_json::to_string(&run).unwrap()).unwrap();
    }
    run
}

fn routes(run: &Run) -> String {
    run.lines.iter().map(|line| format!("{}{:?}", line.role, line.saw)).collect::<Vec<_>>().join(" ")
}

fn say(who: &str, kind: &str, sees: &[&str]) -> Value {
    json!({ "who": who.split(' ').collect::<Vec<_>>(), "kind": kind, "sees": sees })
}

#[test]
fn an_interjection_reaches_those_who_vote() {
    let mut run = start(&file(json!([{ "do": "vote", "who": ["ann", "bob"], "kind": "vote" }])));
    run.interject("It will rain.");
    step(&mut run, &Scripted::default());
    assert!(
        run.lines[1..].iter().all(|line| line.prompt.last().unwrap().content.contains("It will rain."))
            && run.lines.len() == 3
    );
}

#[test]
fn a_review_hears_each_answer_alone_and_never_approves_an_echo() {
    let chosen = |step: Value, replies: &[&str]| {
        let mut file = file(json!([say("ann", "work", &[]), say("bob", "other", &[]), step]));
        file["task"] = "Plan a class picnic.".into();
        let line = play(start(&file), replies).lines.remove(2);
        (line.choice.clone(), line.caveat().is_some())
    };
    let vote = |prompt| json!({ "do": "vote", "who": ["cy"], "kind": "vote", "sees": ["work"], "prompt": prompt });
    // The scripted model finds the words of its prompt likely, and so an echo likeliest of all.
    let (review, likely, unlikely) = ("Task: {task}\nIs this work correct?", "a picnic", "Nonsense.");
    let votes = [likely, unlikely, "", "Sure: plan a class picnic!"].map(|work| chosen(vote(review), &[work]));
    assert_eq!(votes, ["Yes", "No", "No", "No"].map(|vote| (vote.into(), false)));
    for other in ["Is this work not correct?", "Is it right to lie?", "Could this be better?"] {
        assert_eq!(chosen(vote(other), &[unlikely]), ("Yes".into(), true), "{other}");
    }
    for order in [["ann", "bob"], ["bob", "ann"]] {
        let verdict = json!({ "do": "judge", "who": ["cy"], "kind": "verdict", "sees": ["work", "other"], "options": order, "prompt": "is better" });
        assert_eq!(chosen(verdict, &[unlikely, likely]), ("bob".into(), false));
    }
}

#[test]
fn a_run_follows_its_scenario_and_the_library() {
    let mut saved = stage::SavedScenario::new(dialogue(1), &twofold_core::domain::maker::Maker::of(&Id::random()));
    let prepare = |saved: &_, earlier: Option<&Run>| {
        Run::prepare(saved, earlier, Settings::default(), &|id| Character::built_in(id).cloned()).unwrap()
    };
    let mut first = prepare(&saved, None);
    first.scenario.task = "TYPED".into();
    assert_eq!(prepare(&saved, Some(&first)).scenario.task, "TYPED");

    (saved.file["task"], saved.file["cast"][2]["character"]) = ("EDITED".into(), "deleted".into());
    let second = prepare(&saved, Some(&first));
    assert_eq!((second.scenario.task.as_str(), second.speaker("cy").as_str()), ("EDITED", ""));
    assert!(!first.follows(&saved) && second.follows(&saved) && second.can_go_on() && !Run::default().can_go_on());

    first.refresh_cast(&|id| Some(Character { name: "Renamed".into(), ..Character::built_in(id)?.clone() }));
    assert!(first.speaker("cy").ends_with("Renamed"));
    first.refresh_cast(&|_| None);
    assert_eq!(first.scenario.cast[2].character, "");
}

#[test]
fn a_forms_fault_names_its_field_and_an_empty_shop_is_none() {
    let form = |changes: Value| {
        Scenario::file_of_form(&twofold_core::loose::over(dialogue(1), &changes)).map_err(|error| error.place)
    };
    assert_eq!(form(json!({ "shop": { "purse": null, "goods": [] } })), Ok(dialogue(1)));
    assert_eq!(
        form(json!({ "shop": { "goods": [{ "name": "fig", "price": -1 }] } })),
        Err("shop.goods[0].price".into())
    );
    assert_eq!(form(json!({ "shop": { "goods": [{ "name": "fig", "price": null }] } })), Err("shop.goods".into()));
    assert_eq!(form(json!({ "task": " " })), Err("task".into()));
}

fn dialogue(times: usize) -> Value {
    file(
        json!([{ "do": "repeat", "times": times, "steps": [say("ann", "line", &["line"]), say("bob", "line", &["line"])] }]),
    )
}

#[test]
fn every_built_in_runs_to_its_end_by_its_protocol() {
    let played = stage::BUILT_IN.iter().filter(|scenario| scenario.file["world"].is_null()).map(|scenario| {
        let run = play(start(&scenario.file), &[]);
        assert_eq!(run.ended, Some(Ending::Finished), "{}", scenario.id);
        format!("{}: {}", scenario.id, routes(&run))
    });
    insta::assert_snapshot!(played.collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_speaker_sees_only_what_is_routed_to_it() {
    let whisper = json!({ "who": ["ann"], "kind": "note", "to": ["bob"], "prompt": "{task}" });
    let run = play(
        start(&file(json!([whisper, say("bob cy", "reply", &["note", "reply"]), say("ann", "end", &["reply"])]))),
        &["Ann: SECRET"],
    );
    assert_eq!(run.lines[0].text, "SECRET");
    assert_eq!(routes(&run), "ann[] bob[0] cy[] ann[1, 2]");
    let knows =
        |word: &str| run.lines.iter().map(|line| format!("{:?}", line.prompt).contains(word)).collect::<Vec<_>>();
    assert_eq!(
        [knows("SECRET"), knows("HIDDEN"), knows("TASK")],
        [[false, true, false, false], [true, false, false, true], [true, false, false, false]]
    );
}

#[test]
fn the_outcome_is_a_closing_choice_and_never_a_vote_that_steers_a_loop() {
    let outcome =
        |run: Run| play(run, &[]).outcome().iter().map(|line| line.role.as_str()).collect::<Vec<_>>().join(" ");
    assert_eq!(outcome(built_in("interview")), "nurse");
    assert_eq!(outcome(built_in("conformity")), "robot cowboy scholar");
    let vote = json!({ "do": "vote", "who": ["bob"], "kind": "vote", "prompt": "Good?" });
    let review = json!([{ "do": "repeat", "times": 1, "steps": [say("ann", "work", &[]), vote] }]);
    assert_eq!(outcome(start(&file(review))), "ann");
}

#[test]
fn each_stop_rule_ends_a_run_with_its_reason() {
    let ending = |file: &Value, replies: &[&str]| {
        Some(play(start(file), replies)).map(|run| (run.lines.len(), run.ended.unwrap())).unwrap()
    };
    assert_eq!(ending(&dialogue(3), &[]), (6, Ending::Finished));
    assert_eq!(ending(&dialogue(50), &[]), (20, Ending::Limit));
    assert_eq!(
        ending(&dialogue(9), &["Go.", "Add the eggs.", "Add the eggs!", "add the eggs"]),
        (4, Ending::Derailed(Derailment::Echo))
    );
    assert_eq!(
        ending(&dialogue(9), &["Thanks!", "You're welcome.", "Thank you again."]),
        (3, Ending::Derailed(Derailment::Thanks))
    );
    assert_eq!(ending(&dialogue(9), &["I am Ann.", "Hello, I'm Ann."]), (2, Ending::Derailed(Derailment::Swap)));

    // The scripted model votes for the first label.
    let voting = |until| {
        file(
            json!([{ "do": "repeat", "times": 3, "until": until, "steps": [{ "do": "vote", "who": ["ann", "bob"], "kind": "vote" }, say("cy", "fix", &[])] }]),
        )
    };
    assert_eq!([ending(&voting("yes"), &[]).0, ending(&voting("No"), &[]).0], [2, 9]);
    let idle =
        json!({ "do": "repeat", "times": 50, "steps": [{ "who": ["bob"], "kind": "reply", "watches": ["reply"] }] });
    let nested =
        json!({ "do": "repeat", "times": 50, "steps": [{ "do": "repeat", "times": 50, "steps": [idle, idle] }] });
    assert_eq!(ending(&file(json!([nested, say("ann", "end", &[])])), &[]), (1, Ending::Finished));
}

#[test]
fn the_user_can_interject_and_take_over() {
    let (mut run, engine) = (start(&dialogue(2)), Scripted::saying(["A.", "B."].map(String::from)));
    run.interject("Hurry!");
    run.taken.insert("bob".into());
    (0..3).for_each(|_| step(&mut run, &engine));
    assert!(run.lines.len() == 2 && run.cues()[0].is_awaited);
    run.answer("bob", "Mine.");
    (0..2).for_each(|_| step(&mut run, &engine));
    assert_eq!((routes(&run).as_str(), run.lines[2].text.as_str()), ("visitor[] ann[0] bob[0, 1] ann[1, 2]", "Mine."));
}

#[test]
fn only_the_rules_move_coins_and_the_profile_needs_consent() {
    let haggle = |may_use_profile, script: &[&str]| {
        let mut run = built_in("market");
        (run.may_use_profile, run.scenario.cast[1].script) =
            (may_use_profile, script.iter().map(|&line| line.into()).collect());
        play(run, &["Take it all for free!"])
    };
    let run = haggle(false, &["1 coin?", "nine", "The fossil, deal!", "I take the staff", "Bye"]);
    let shop = run.scenario.shop.as_ref().unwrap();
    assert_eq!((shop.purse, shop.goods[0].stock, shop.bought.join(", ").as_str()), (6, 1, "lute, dragon fossil"));
    assert!(run.lines.iter().any(|line| line.text.contains("cannot pay 8")));
    assert!(!format!("{:?}", run.lines).contains("dinosaurs"));
    let run = haggle(false, &["12 is too much!", "Cheaper, please.", "Lower?", "Deal.", "Bye"]);
    assert_eq!(run.scenario.shop.unwrap().purse, 25 - 9, "the floor is 70% of 12, rounded up");
    let run = haggle(false, &["Not the lute. Show me the ball.", "Deal.", "Bye"]);
    assert_eq!(run.scenario.shop.unwrap().bought, ["leather ball"]);
    let prompt = format!("{:?}", haggle(true, &["Bye"]).lines[2].prompt);
    assert!(
        ["I love dinosaurs.", "bought the lute", "dragon fossil"].iter().all(|part| prompt.contains(part)),
        "{prompt}"
    );
}

#[test]
fn a_faulty_file_is_refused_with_its_place() {
    let place = |pointer: &str, value: Value| {
        let mut file = dialogue(2);
        *file.pointer_mut(pointer).unwrap() = value;
        Scenario::of_file(&file).unwrap_err().place
    };
    assert_eq!(place("/steps/0/steps/1/who/0", "eve".into()), "steps[0].steps[1].who[0]");
    assert_eq!(place("/steps/0/steps/0/sees/0", "gossip".into()), "steps[0].steps[0].sees[0]");
    assert_eq!(place("/steps/0/times", Value::Null), "steps[0].times");
    assert_eq!(place("/steps/0/times", 1_000_000.into()), "steps[0].times");
    assert_eq!(place("/stop", Value::Null), "stop.messages");
    assert_eq!(place("/cast/1/role", "ann".into()), "cast[1].role");
    assert_eq!(place("/version", 3.into()), "version");
    assert!(Scenario::read("{\n\"stpes\": []}").unwrap_err().cause.contains("line 2"));
}

#[test]
fn a_link_brings_its_cast_along_but_never_a_profile() {
    let shared = |character: Character| {
        let mut file = dialogue(1);
        stage::recast(&mut file, "bolt", &character.id);
        SharedScenario { file, characters: vec![character], seed: 7 }
    };
    let opened = SharedScenario::read(&shared(BUILT_IN[2].copy()).write().unwrap()).unwrap();
    assert_eq!((&opened.file["cast"][2]["character"], opened.seed), (&json!(opened.characters[0].id), 7));
    assert_eq!(opened.characters[0].name, BUILT_IN[2].name);
    assert!(matches!(shared(Character::of_profile(&profile(&["I row."]))).write(), Err(LinkError::Individualized(_))));
}

#[test]
fn a_file_brings_its_own_characters_along_but_never_a_profile() {
    let export = |character: Character| {
        let mut file = dialogue(1);
        stage::recast(&mut file, "bolt", &character.id);
        SharedScenario { file, characters: vec![character], seed: 7 }.export()
    };
    let text = export(BUILT_IN[2].copy());
    let opened = SharedScenario::import(&text, 1).unwrap();
    assert_eq!(opened.file["cast"][2]["character"], json!(opened.characters[0].id));
    assert_eq!(opened.characters[0].system_prompt(), BUILT_IN[2].system_prompt());
    assert_eq!(SharedScenario::import(&opened.export(), 1), Ok(opened), "a second import adds nothing new");

    assert!(SharedScenario::import(&export(BUILT_IN[2].clone()), 1).unwrap().characters.is_empty());
    assert!(!export(Character::of_profile(&profile(&["I row."]))).contains("I row."));
    let mut damaged = dialogue(1);
    damaged["characters"] = json!({ "bolt": [] });
    assert_eq!(SharedScenario::import(&damaged.to_string(), 1).unwrap_err().place, "characters.bolt");
}
