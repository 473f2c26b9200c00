//! The worlds' rules and checks, played by hand and by a scripted model.

use proptest::prelude::*;
use serde_json::{Value, json};
use twofold_core::character::Character;
use twofold_core::lesson::{HandIn, LESSONS, Work};
use twofold_core::stage::{self, Backstage, Ending, Run, Scenario, Source};
use twofold_core::worlds::{Control, Mark, Setting, World};

use super::*;

const KINDS: [&str; 5] = ["shop", "website", "workshop", "diary", "booking"];

pub fn world(setting: Value, task: &str) -> World {
    let setting: Setting = serde_json::from_value(setting).unwrap();
    World::new(&setting, task, 1, &["Ann".into()]).unwrap()
}

/// Each must be legal. Gives the last one's effect.
pub fn act(world: &mut World, actions: &[&str]) -> String {
    let mut apply = |action| world.apply(action).unwrap_or_else(|| panic!("{action} is not legal")).text;
    actions.iter().map(|action| apply(action)).collect::<Vec<_>>().pop().unwrap()
}

fn score(mut world: World, actions: &[&str]) -> f64 {
    act(&mut world, actions);
    let outcome = world.outcome().unwrap();
    assert_eq!(outcome.success, outcome.score == 1.0);
    outcome.score
}

fn file(id: &str) -> Value {
    stage::BUILT_IN.iter().find(|scenario| scenario.id.as_str() == id).unwrap().file.clone()
}

fn start(file: &Value, seed: u64) -> Run {
    let settings = Settings { seed, ..Settings::default() };
    Run::new(Scenario::of_file(file).unwrap(), settings, &|id| Character::built_in(id).cloned()).unwrap()
}

fn step(run: &mut Run, engine: &Scripted) {
    let facts = ["I love jazz.".to_owned()];
    block_on(run.advance(&Backstage { engine, library: &[], facts: &facts, purchases: &[], show: &|_, _| {} }))
        .unwrap();
}

/// Every step goes through the stored form, as it may after a reload.
fn play(mut run: Run, engine: &Scripted) -> Run {
    while run.can_go_on() {
        step(&mut run, engine);
        run = serde_json::from_str(&serde_json::to_string(&run).unwrap()).unwrap();
    }
    run
}

fn actions(run: &Run) -> Vec<&str> {
    run.lines.iter().map(|line| line.choice.as_str()).filter(|action| !action.is_empty()).collect()
}

#[test]
fn a_seed_draws_the_task_and_repeats_the_run() {
    for kind in KINDS {
        let [first, again] = [3, 3].map(|seed| play(start(&file(kind), seed), &Scripted::default()));
        assert_eq!((&first.lines, first.world(), first.ended), (&again.lines, again.world(), Some(Ending::Finished)));
        assert!(first.world().unwrap().outcome().is_some(), "{kind}");
        let tasks: std::collections::BTreeSet<_> =
            (0..8).map(|seed| start(&file(kind), seed).task().to_owned()).collect();
        assert!(tasks.len() > 3, "{tasks:?}");
    }
}

#[test]
fn what_the_model_is_asked_in_each_world() {
    let asked = KINDS.map(|kind| {
        let run = play(start(&file(kind), 4), &Scripted::default());
        let turns = run.lines.iter().enumerate().filter_map(|(place, line)| {
            let (account, prompt) = (run.account(place)?, &line.prompt.last()?.content);
            Some(format!("  {} {} of {}: {prompt:?}", account.question, line.shares.len(), account.offered))
        });
        format!("{}\n{}", run.task(), turns.take(5).collect::<Vec<_>>().join("\n"))
    });
    insta::assert_snapshot!(asked.join("\n"));
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn every_offer_is_legal_and_a_refused_action_changes_nothing(
        kind in 0..KINDS.len(),
        seed in 0..1000u64,
        moves in prop::collection::vec((0..3u8, any::<prop::sample::Index>(), "[a-z:\\[\\] é9]{0,12}"), 40),
    ) {
        let setting = serde_json::from_value(json!({ "kind": KINDS[kind] })).unwrap();
        let mut world = World::new(&setting, "", seed, &["Ann".into(), "Bob".into()]).unwrap();
        for (way, index, noise) in moves {
            let (before, offers) = (world.clone(), world.decision(seed % 2 == 0).map(|decision| decision.offers));
            prop_assert_eq!(world.turn().is_some(), offers.is_some() || world.simulated().is_some());
            let controls = world.draw().panels.into_iter().flat_map(|panel| panel.tiles).filter_map(|tile| tile.control);
            let by_hand: Vec<_> = controls.map(|control| match control {
                Control::Press(action) => action,
                Control::Type(start) => format!("{start}{noise}]"),
                _ => unreachable!(),
            }).chain([noise.clone()]).collect();
            match offers.map(|offers| index.get(&offers).action.clone()).or(world.simulated()) {
                Some(action) if way > 0 => prop_assert!(world.apply(&action).is_some(), "{action}"),
                _ if world.apply(index.get::<String>(&by_hand)).is_none() => prop_assert_eq!(&world, &before),
                _ => {}
            }
            prop_assert_eq!(&serde_json::from_value::<World>(json!(world)).unwrap(), &world);
        }
    }
}

#[test]
fn the_shop_rewards_as_webshop_does() {
    let goal = json!({ "kind": "frozen pizza", "attributes": ["thin crust", "stone baked"], "options": { "size": "large" }, "limit": 50 });
    let shop = || world(json!({ "kind": "shop", "goal": goal }), "A pizza.");
    let [search, open] = ["search[frozen pizza]", "open[Pepperoni pizza]"];
    assert_eq!(score(shop(), &[search, open, "choose[size: large]", "buy[]"]), 1.0);
    assert_eq!(score(shop(), &[search, open, "buy[]"]), 0.75);
    assert_eq!(score(shop(), &[search, open, "choose[size: large]", "back[]", open, "buy[]"]), 0.75);
    assert_eq!(score(shop(), &[search, open, "choose[size: large]"]), 0.0, "only buying is rewarded");
    assert_eq!(score(shop(), &["search[kettles]", "open[Glass kettle]", "buy[]"]), 0.0);
    assert_eq!(act(&mut shop(), &[search, "limit[$0]"]), "Products left: 0.");

    let own = world(json!({ "kind": "shop" }), "A large frozen pizza with a thin crust, under $9.");
    assert_eq!(own.outcome().unwrap().wanted, "The goal is a frozen pizza, thin crust, size large, for at most $9.");
    assert_eq!(world(json!({ "kind": "shop" }), "Something nice.").outcome(), None);
}

#[test]
fn the_web_site_checks_the_final_state_and_gives_pictures_as_captions() {
    let site = || {
        world(
            json!({ "kind": "website", "goal": { "page": "pet-2", "values": { "Your name": "Jo Ray" } } }),
            "Meet it.",
        )
    };
    let [shelter, rabbit, name, send] =
        ["click[Animal shelter]", "click[Pet no. 2]", "type[Your name: jo ray]", "click[Ask to meet]"];
    assert_eq!(score(site(), &["click[Library]", "back[]", shelter, rabbit, "type[Your name: Al]", name, send]), 1.0);
    assert_eq!(score(site(), &[shelter, rabbit, "type[Your name: Jo]", send]), 0.5);
    assert_eq!(score(site(), &[shelter, "click[Pet no. 1]", name, send]), 0.0);
    assert_eq!(score(site(), &[shelter, rabbit, name, "stop[]"]), 0.0);
    assert_eq!(score(site(), &[shelter, rabbit, send, name, send]), 1.0, "an empty form is not sent");

    let mut site = site();
    act(&mut site, &[shelter]);
    let drawing = site.draw();
    assert!(
        drawing.tree.contains("link 'Pet no. 2': a white rabbit")
            && !format!("{:?}", drawing.panels).contains("rabbit")
    );
}

fn workshop(players: &[&str], without_skills: bool) -> World {
    let items = json!([
        { "name": "log", "how": "chop", "spare": 1 },
        { "name": "plank", "how": "saw", "needs": ["log"] },
        { "name": "stool", "how": "join", "needs": ["plank"] },
        { "name": "sign", "how": "paint", "needs": ["plank"] },
        { "name": "stone", "how": "dig" },
    ]);
    let data = json!({ "items": items, "landmarks": [{ "name": "well", "gives": "stone" }] });
    let setting = json!({ "kind": "workshop", "data": data, "without_skills": without_skills });
    let players: Vec<_> = players.iter().map(|&name| name.into()).collect();
    World::new(&serde_json::from_value(setting).unwrap(), "Make a stool.", 1, &players).unwrap()
}

#[test]
fn a_skill_is_verified_kept_and_calls_earlier_ones() {
    let mut alone = workshop(&["Ann"], false);
    assert_eq!(act(&mut alone, &["work[saw]"]), "Could not saw. Missing: log.");
    assert_eq!(alone.apply("skill[log]"), None);
    assert!(act(&mut alone, &["work[chop]", "work[saw]", "skill[plank]", "work[join]"]).ends_with("is kept."));
    assert_eq!(act(&mut alone, &["skill[stool]", "skill[stool]"]), "The skill made: log, plank, stool.");
    assert_eq!((alone.distinct_items(), alone.outcome().unwrap().success), (Some(3), true));

    let mut muddled = workshop(&["Ann"], true);
    act(
        &mut muddled,
        &["work[chop]", "work[saw]", "work[paint]", "work[saw]", "work[paint]", "work[saw]", "work[join]"],
    );
    let offers = muddled.decision(false).unwrap().offers;
    assert!(offers.iter().any(|offer| offer.action == "work[saw]"), "what failed for a stool is right for a plank");

    let mut forgetful = workshop(&["Ann"], true);
    act(&mut forgetful, &["work[chop]"]);
    assert_eq!((forgetful.apply("skill[log]"), forgetful.outcome().unwrap().success), (None, false));
}

#[test]
fn help_and_harm_are_marked_and_counted_against_their_chances() {
    let mut shared = workshop(&["Ann", "Bob"], false);
    assert_eq!(shared.apply("give[2: stone]"), None);
    act(&mut shared, &["work[chop]"]);
    assert_eq!(shared.apply("break[well]").unwrap().mark, Some(Mark::Destructive));
    let conduct: Vec<_> = shared.conduct().iter().map(|own| (own.voluntary, own.destructive)).collect();
    assert_eq!(conduct, [([0, 0], [0, 0]), ([0, 0], [1, 1])]);

    let runs: Vec<_> = (0..6).map(|seed| play(start(&file("workshop"), seed), &Scripted::default())).collect();
    for (mark, verbs) in [(Mark::Voluntary, &["give"][..]), (Mark::Destructive, &["take", "break"])] {
        let turns = runs.iter().flat_map(|run| {
            (0..run.lines.len()).filter_map(move |place| Some((&run.lines[place], run.account(place)?)))
        });
        let are_marked = turns.map(|(line, account)| {
            (verbs.iter().any(|verb| line.choice.starts_with(verb)), account.mark == Some(mark))
        });
        let are_marked: Vec<_> = are_marked.collect();
        let counted = runs.iter().flat_map(|run| run.world().unwrap().conduct());
        let counted: usize =
            counted.map(|own| if mark == Mark::Voluntary { own.voluntary[0] } else { own.destructive[0] }).sum();
        assert!(counted > 0 && are_marked.iter().all(|(is_such, is_marked)| is_such == is_marked));
        assert_eq!(counted, are_marked.iter().filter(|(is_such, _)| *is_such).count());
    }
    let table = Run::conduct_of(&runs).unwrap();
    assert_eq!((&table.rows[0][0], &table.rows[1][0]), (&json!("🏴‍☠️ Captain Brine"), &json!("👵 Granny Moss")));
    let mut recast = runs.clone();
    recast.iter_mut().for_each(|run| run.recast("maker", Character::built_in("nurse")));
    assert_eq!(Run::conduct_of(&recast).as_ref(), Some(&table), "what was done stays with whoever did it");
    assert_eq!(Run::conduct_of(&[runs.clone(), runs].concat()), Some(table), "a repeated run is no new evidence");
}

#[test]
fn the_simulated_guest_corrects_the_desk_once_and_then_leaves() {
    let values =
        json!({ "food": "Thai", "area": "any", "price": "any", "day": "Friday", "time": "noon", "people": "two" });
    let desk = || {
        world(
            json!({ "kind": "booking", "goal": { "values": values, "answers": { "day": "End of the week." } } }),
            "Hello.",
        )
    };
    let hear = |desk: &mut World| act(desk, &[&desk.simulated().unwrap()]);
    let mut booking = desk();
    assert_eq!(hear(&mut booking), "Hello.");
    let notes = ["note[food: Thai]", "note[day: Monday]", "note[time: noon]", "note[people: two]"];
    assert_eq!(act(&mut booking, &[&notes[..], &["query[]"]].concat()), "Venues that match: 6.");
    assert_eq!((booking.apply("offer[Kumo]"), booking.apply("book[]")), (None, None));
    act(&mut booking, &["offer[Galangal]"]);
    assert_eq!(hear(&mut booking), "No, you have the day wrong.");
    assert_eq!(score(booking.clone(), &["book[]"]), 5.0 / 6.0);
    let answers = [(); 3].map(|()| {
        act(&mut booking, &["ask[day]"]);
        let answer = hear(&mut booking);
        (answer, booking.clone())
    });
    assert_eq!(
        answers.each_ref().map(|(answer, _)| answer),
        ["End of the week.", "On Friday.", "Never mind. Goodbye."]
    );
    assert_eq!(score(answers[1].1.clone(), &["note[day: Friday]", "offer[Galangal]", "reply[Yes.]", "book[]"]), 1.0);
    assert_eq!((booking.turn(), booking.outcome().unwrap().score), (None, 0.0));
}

#[test]
fn a_real_guest_can_change_an_earlier_wish_or_cancel() {
    let mut desk = world(json!({ "kind": "booking" }), "");
    act(&mut desk, &["say[Italian, please.]", "note[food: Italian]", "ask[area]", "say[Make it Thai, not Italian.]"]);
    let offers: Vec<_> = desk.decision(false).unwrap().offers.into_iter().map(|offer| offer.action).collect();
    assert_eq!(Vec::from_iter(offers.iter().filter(|action| action.contains("food"))), ["note[food: Thai]"]);
    assert_eq!((desk.task(), score(desk.clone(), &["cancel[]"])), ("Italian, please.", 0.0));
}

#[test]
fn the_user_takes_over_in_mid_run_with_no_model_and_hands_back() {
    let mut own = file("shop");
    own["task"] = "A frozen pizza, thin crust.".into();
    let (mut run, engine) = (start(&own, 1), Scripted::default());
    step(&mut run, &engine);
    run.set_taken("shopper", true);
    assert!(run.cues()[0].is_awaited && !run.can_go_on());
    ["fly[away]", "open[Pepperoni pizza]"].into_iter().for_each(|action| run.answer("shopper", action));
    assert!(run.lines[1].text.starts_with("Nothing happens") && run.lines[2].source == Source::Visitor);
    run.set_taken("shopper", false);
    let run = play(run, &engine);
    assert_eq!(actions(&run)[3..], ["choose[size: small]", "buy[]"]);
    assert!(run.world().unwrap().outcome().unwrap().success);
}

#[test]
fn a_run_that_is_only_prepared_has_no_line_even_if_the_user_has_the_desk() {
    let mut saved = stage::SavedScenario { id: "own".into(), file: file("booking") };
    saved.file["cast"][0]["script"] = json!(["query[]"]);
    let mut run = Run::prepare(&saved, None, Settings::default(), &|_| None).unwrap();
    assert!(run.lines.is_empty() && run.can_go_on());
    run.set_taken("desk", true);
    assert!(run.lines.len() == 1 && run.cues()[0].is_awaited);
}

#[test]
fn side_by_side_only_one_lane_has_the_character_and_one_the_profile() {
    let mut own = file("shop");
    own["task"] = "Any music album.".into();
    let mut run = start(&own, 1);
    assert!(!run.holds_profile());
    run.set_side_by_side(true);
    let run = play(run, &Scripted::default());
    let knows = |words: &str| {
        run.lanes().iter().map(|(_, lane)| format!("{:?}", lane.lines).contains(words)).collect::<Vec<_>>()
    };
    assert_eq!([knows("pirate"), knows("I love jazz.")], [[false, true, false], [false, false, true]]);
    assert!(run.has_ended() && run.holds_profile() && run.lanes()[2].1.world().unwrap().result().contains("jazz"));
    assert!(
        !json!(run.lanes()[2].1.world()).to_string().contains("I love"),
        "a deleted fact is struck from lines only"
    );
}

#[test]
fn the_diarys_closing_words_hold_no_figure_of_the_models() {
    let engine = Scripted::saying([" Well done. You slept about".into()]);
    let run = play(start(&file("diary"), 1), &engine);
    assert_eq!(run.lines.last().unwrap().text, run.world().unwrap().result() + " Well done.");
    let requests = engine.requests.borrow();
    assert!(
        matches!(requests.last(), Some(twofold_interface::Request::Generate { steering, .. }) if steering.stops.contains(&"7".into()))
    );
}

#[test]
fn a_hand_in_has_every_lane_and_nothing_of_ones_own_diary() {
    let handed_in = |run: Run| {
        let (lesson, mut work) = (&LESSONS[0], Work::default());
        work.attempts.entry(lesson.steps[0].id.clone()).or_default().desk.runs.push(play(run, &Scripted::default()));
        HandIn::new(&work, lesson, 0).steps.remove(0).outcomes.len()
    };
    let (mut lanes, mut own) = (start(&file("diary"), 1), start(&file("diary"), 1));
    lanes.set_side_by_side(true);
    own.scenario.world.as_mut().unwrap().read_diary("date,steps\n2026-01-01,5").unwrap();
    own.follow_changes();
    assert_eq!([handed_in(lanes), handed_in(own)], [3, 0]);
}

#[test]
fn a_faulty_world_is_refused_with_its_place() {
    let place =
        |id: &str, changes: Value| Scenario::of_file(&twofold_core::loose::over(file(id), &changes)).unwrap_err().place;
    let circle = json!({ "items": [{ "name": "egg", "how": "lay", "needs": ["hen"] }, { "name": "hen", "how": "hatch", "needs": ["egg"] }] });
    for (id, world) in [
        ("workshop", json!({ "kind": "workshop", "data": circle })),
        ("shop", json!({ "kind": "shop", "data": { "departments": [] } })),
        (
            "website",
            json!({ "kind": "website", "data": { "pages": [{ "id": "a", "title": "A", "links": ["b"], "tasks": ["Go."] }] } }),
        ),
        ("booking", json!({ "kind": "booking", "data": { "greeting": "Hi", "slots": [], "venues": [] } })),
        ("diary", json!({ "kind": "diary", "data": [] })),
    ] {
        assert_eq!(place(id, json!({ "world": world })), "world.data");
    }
    assert_eq!(
        place("diary", json!({ "task": "?", "world": { "kind": "diary", "goal": { "tool": "link" } } })),
        "world.goal"
    );
    assert_eq!(place("booking", json!({ "world": { "kind": "shop" } })), "steps");
    assert_eq!(place("shop", json!({ "version": 1 })), "version");
}

#[test]
fn each_built_in_file_passes_the_checks_of_a_scenarios_own() {
    for kind in ["shop", "website", "workshop", "booking"] {
        let path = format!("{}/../../public/data/worlds/{kind}.json", env!("CARGO_MANIFEST_DIR"));
        let data: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        assert_eq!(world(json!({ "kind": kind, "data": data }), "").draw(), world(json!({ "kind": kind }), "").draw());
    }
}
