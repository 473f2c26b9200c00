//! The `twofold` command, with the real 135M model.

use std::process::{Command, Output};

use serde_json::Value;
use twofold_fixtures::{golden, models_folder};

const MODEL: &str = "smollm2-135m";

fn run(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_twofold")).env("TWOFOLD_MODELS", models_folder()).args(arguments).output().unwrap()
}

fn printed(arguments: &[&str]) -> String {
    let output = run(&[arguments, &["--json", "--model", MODEL]].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn json(arguments: &[&str]) -> Value {
    serde_json::from_str(&printed(arguments)).unwrap()
}

fn file(text: &str) -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, text).unwrap();
    path
}

#[test]
fn score_matches_the_golden_values() {
    let lines = printed(&["score", golden::path(MODEL).to_str().unwrap()]);
    golden::check_scores(MODEL, &lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<_>>());
}

#[test]
fn ask_gives_each_pane_its_own_personas_and_no_others() {
    let profile = file("\u{feff}I play the oboe.\r\n\r\nI am vegetarian.\r\n");
    let ask = |panes| {
        json(&[
            "ask",
            "What should I cook tonight?",
            "--profile",
            profile.to_str().unwrap(),
            "--character",
            "bolt",
            "--panes",
            panes,
            "--max-tokens",
            "24",
        ])
    };
    let all = ask("plain,role,profile,both");
    for (pane, (id, has_character, has_fact)) in all["panes"].as_array().unwrap().iter().zip([
        ("plain", false, false),
        ("role", true, false),
        ("profile", false, true),
        ("both", true, true),
    ]) {
        let prompt = pane["prompt"].as_str().unwrap();
        assert_eq!(
            (pane["pane"].as_str().unwrap(), prompt.contains("Bolt"), prompt.contains("vegetarian")),
            (id, has_character, has_fact)
        );
        assert_eq!(pane["facts"], serde_json::json!(Vec::from_iter(has_fact.then_some("I am vegetarian."))));
        assert!(pane["reply"].as_str().unwrap().len() > 10 && !prompt.contains("oboe"));
    }
    assert_eq!(ask("profile")["panes"][0], all["panes"][2], "a reply must not depend on the other panes");
}

#[test]
fn the_seed_decides_the_reply() {
    let ask = |seed| {
        json(&[
            "ask",
            "Invent a story.",
            "--panes",
            "plain",
            "--temperature",
            "1",
            "--max-tokens",
            "24",
            "--seed",
            seed,
        ])
    };
    assert_eq!(ask("7"), ask("7"));
    assert_ne!(ask("7"), ask("8"));
}

#[test]
fn each_failure_names_its_cause() {
    let (page, lines, long) = (file("<!doctype html><p>Sign in"), file("\n{\"messages\": 3}"), "word ".repeat(3000));
    let cases: [(&[&str], &str); 6] = [
        (&["ask", "Hi", "--model", page.to_str().unwrap()], "web page"),
        (&["ask", "Hi", "--model", "gpt-9"], "smollm2-135m"),
        (&["ask", "Hi", "--character", "nobody"], "captain-brine"),
        (&["ask", "Hi", "--temperature", "9"], "from 0 to 2"),
        (&["ask", &long, "--model", MODEL], "The limit is"),
        (&["score", lines.to_str().unwrap()], "line 2"),
    ];
    for (arguments, cause) in cases {
        let output = run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{message}");
    }
}

#[test]
fn learn_adds_updates_or_does_nothing() {
    let profile = file("I live in Rome.\nI have a cat.");
    let learn = |message| json(&["learn", message, "--profile", profile.to_str().unwrap()])["suggestions"].to_string();
    assert_eq!(
        learn("We live in Oslo now, and I keep bees."),
        r#"[{"fact":"We live in Oslo now.","replaces":"I live in Rome."},{"fact":"I keep bees.","replaces":null}]"#
    );
    assert_eq!((learn("I own a cat."), learn("If I had a dog, would it like Rome?")), ("[]".into(), "[]".into()));
}

#[test]
fn learn_and_rank_load_no_chat_model() {
    let (not_a_model, profile) = (file("no model"), file("I never miss a match."));
    for arguments in [&["learn", "I keep bees."][..], &["rank", "A knitting class", "Football on Saturday"]] {
        let output =
            run(&[arguments, &["--profile", profile.to_str().unwrap(), "--model", not_a_model.to_str().unwrap()]]
                .concat());
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("fact: I keep bees.") || printed.contains("1. Football"), "{printed}");
    }
}

#[test]
fn the_adapter_and_the_guard_can_be_left_out_and_change_no_other_pane() {
    let profile = file("I hate coffee.");
    let ask = |flags: &[&str]| {
        let usual = ["ask", "What should I order at a café?", "--panes", "plain,role,profile", "--max-tokens", "40"];
        json(&[&usual, flags, &["--profile", profile.to_str().unwrap()]].concat())["panes"].take()
    };
    let (usual, guarded, bare) = (ask(&[]), ask(&["--no-adapter"]), ask(&["--no-adapter", "--no-guard"]));
    assert_eq!((&usual[0], &usual[1]), (&bare[0], &bare[1]));
    assert_eq!((&usual[2]["adapter"], &bare[2]["adapter"]), (&true.into(), &false.into()));
    assert_eq!(guarded[2]["guard"]["taken_back"][0]["limit"], "I hate coffee.", "{guarded}");
    assert!(guarded[2]["reply"] != bare[2]["reply"] && bare[2]["guard"]["taken_back"][0].is_null());
}

#[test]
fn a_changed_taste_hides_the_old_one() {
    let (profile, memories) = (
        file("I play the oboe."),
        file("My favourite drink is green tea.\nThe bus was late again.\nMy favourite drink is cocoa now."),
    );
    let [profile, memories] = [&profile, &memories].map(|path| path.to_str().unwrap());
    let asked = json(&[
        "ask",
        "What is my favourite drink?",
        "--panes",
        "profile",
        "--max-tokens",
        "1",
        "--profile",
        profile,
        "--memories",
        memories,
    ]);
    assert_eq!(asked["panes"][0]["memories"], serde_json::json!(["My favourite drink is cocoa now."]));
}

#[test]
fn rank_moves_likes_up_and_dislikes_down() {
    let cases = [
        (
            "I love space travel.\nI can't stand horror films.",
            ["A scary film about a haunted house", "A comedy film about a wedding", "A film about astronauts on Mars"],
        ),
        ("I am vegetarian.\nI love Italian food.", ["Roast chicken", "Potato soup", "Mushroom risotto from Milan"]),
        ("I like hiking but I hate crowds.", ["A crowded street festival", "A pottery class", "A mountain trail"]),
    ];
    for (facts, items) in cases {
        let profile = file(facts);
        let ranking = json(&[&["rank", "--profile", profile.to_str().unwrap()], &items[..]].concat())["ranking"].take();
        let order: Vec<_> =
            ranking.as_array().unwrap().iter().rev().map(|ranked| ranked["item"].as_str().unwrap()).collect();
        assert_eq!(order, items, "{ranking}");
    }
}

#[test]
fn ask_recalls_follows_up_and_leaves_general_questions_alone() {
    let (profile, memories) =
        (file("I am vegan.\nI play the oboe."), file("What is a noun?\nI live in Lisbon.\nThe bus was late again."));
    let ask = |arguments: &[&str]| {
        let usual = [
            "ask",
            "--panes",
            "profile",
            "--max-tokens",
            "4",
            "--profile",
            profile.to_str().unwrap(),
            "--memories",
            memories.to_str().unwrap(),
        ];
        let pane = json(&[&usual, arguments].concat())["panes"][0].take();
        format!("{}{}", pane["facts"], pane["memories"])
    };
    assert_eq!(ask(&["What is 12 times 12?"]), "[][]");
    assert_eq!(ask(&["What is there to do in my city?"]), r#"[]["I live in Lisbon."]"#);
    assert_eq!(ask(&["And tomorrow?", "--after", "What should I cook tonight?"]), r#"["I am vegan."][]"#);
    assert_eq!(ask(&["What is 12 times 12?", "--naive"]), r#"["I am vegan.","I play the oboe."][]"#);
}

#[test]
fn convert_goes_by_content_and_by_the_outputs_ending() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let card = file(r#"{"char_name":"Ada","char_persona":"Counts.","char_greeting":"Hello, {{user}}."}"#);
    let expected = json(&["convert", card.to_str().unwrap()]);
    assert_eq!((&expected["spec"], &expected["data"]["description"]), (&"chara_card_v3".into(), &"Counts.".into()));
    for name in ["a.PNG", "a.charx", "a.json", "a.v2.json"] {
        printed(&["convert", card.to_str().unwrap(), &path(name)]);
        assert_eq!(json(&["convert", &path(name)]), expected, "{name}");
    }
    assert!(!run(&["convert", "bolt", &path("a.gif")]).status.success() && !folder.path().join("a.gif").exists());
    let answer = json(&["ask", "Hi", "--character", &path("a.PNG"), "--panes", "role", "--max-tokens", "1"]);
    assert!(answer["panes"][0]["prompt"].as_str().unwrap().contains("Hello, User."));
}

#[test]
fn personality_tells_two_poles_apart() {
    let inventory = file("id;Text;Trait;Key\r\n1;I love parties.;E;1\r\n2;I prefer to be alone.;E;-1\r\n");
    let extraversion = |description: &str| {
        let card = file(&format!(r#"{{"name":"Alex","description":"You are {description}."}}"#));
        json(&["personality", "--character", card.to_str().unwrap(), "--inventory", inventory.to_str().unwrap()])["traits"]["E"].clone()
    };
    let (high, low) = (extraversion("a loud social butterfly"), extraversion("a shy, quiet hermit"));
    assert!(
        high["score"].as_f64() > low["score"].as_f64() && low["low"].as_f64() <= low["high"].as_f64(),
        "{high} {low}"
    );
}

#[test]
fn stage_plays_a_file_and_repeats_under_its_seed() {
    let steps = r#"[{"do":"repeat","times":2,"steps":[{"who":["poet"],"kind":"line","prompt":"{task}","tokens":8,"revises":true}]}]"#;
    let text = format!(
        r#"{{"version":1,"title":"T","cast":[{{"role":"poet","character":"zib"}}],"steps":{steps},"stop":{{"messages":5}}}}"#
    );
    let (scenario, unbounded) = (file(&text), file(&text.replace(r#""times":2,"#, "")));
    let play = |seed| json(&["stage", scenario.to_str().unwrap(), "--task", "Invent a word.", "--seed", seed]);
    let played = play("3");
    assert_eq!((&played["ended"], &played["messages"][1]["role"]), (&"finished".into(), &"poet".into()));
    assert_eq!(play("3"), played);
    let refusal = run(&["stage", unbounded.to_str().unwrap(), "--task", "x"]).stderr;
    assert!(String::from_utf8_lossy(&refusal).contains("steps[0].times: a loop needs a bound"));
}

#[test]
fn stage_draws_a_worlds_task_by_its_seed_and_gives_the_outcome() {
    let [first, second] = ["1", "2"].map(|seed| json(&["stage", "shop", "--seed", seed]));
    assert_ne!(first["task"], second["task"]);
    assert!(
        first["outcome"]["success"].is_boolean() && first["outcome"]["score"].as_f64().is_some_and(|score| score > 0.0)
    );
    assert!(first["messages"][0]["action"].as_str().unwrap().starts_with("search["));

    let diary = file("date,steps\n2026-01-01,1234\n");
    let moves = ["--say", "measure[steps]", "--say", "period[yesterday]"];
    let own = json(&[&["stage", "diary", "--task", "Well?", "--diary", diary.to_str().unwrap()][..], &moves].concat());
    assert!(own["messages"][1]["text"].as_str().unwrap().contains("1234 steps") && own["outcome"]["success"].is_null());
}

#[test]
fn a_copy_outside_the_checkout_fetches_its_model_on_first_use() {
    let home = tempfile::tempdir().unwrap();
    let copy = home.path().join("twofold");
    std::fs::copy(env!("CARGO_BIN_EXE_twofold"), &copy).unwrap();
    let mut command = Command::new(copy);
    command.current_dir(&home).env_remove("TWOFOLD_MODELS").env("HOME", home.path()).env_remove("XDG_CACHE_HOME");
    let output = command
        .args(["ask", "Hello", "--model", MODEL, "--character", "socrates", "--panes", "role", "--max-tokens", "4"])
        .output()
        .unwrap();
    let (printed, progress) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.success() && printed.contains("Socrates") && progress.contains("Downloading"),
        "{printed}{progress}"
    );
}

#[test]
fn a_seed_writes_the_same_on_the_gpu_and_without_one_that_is_an_error() {
    let ask = ["ask", "What is the capital of France?", "--panes", "plain", "--max-tokens", "6", "--model", MODEL];
    let on_gpu = [&ask[..], &["--device", "gpu"]].concat();
    let mut without_drivers = Command::new(env!("CARGO_BIN_EXE_twofold"));
    let refused = without_drivers
        .env("TWOFOLD_MODELS", models_folder())
        .env("WGPU_BACKEND", "gl")
        .args(&on_gpu)
        .output()
        .unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("no usable GPU was found"));

    let (found, expected) = (run(&on_gpu), run(&ask));
    let notes = String::from_utf8_lossy(&found.stderr);
    if notes.contains("no usable GPU") {
        return twofold_fixtures::skip("there is no GPU driver, such as Debian's mesa-vulkan-drivers");
    }
    assert!(notes.contains("It runs on ") && !notes.contains("CPU"), "{notes}");
    assert_eq!(String::from_utf8_lossy(&found.stdout), String::from_utf8_lossy(&expected.stdout));
}

#[test]
fn a_vector_is_made_and_steers_and_zero_changes_nothing() {
    let vector = file("");
    let path = vector.to_str().unwrap();
    json(&["vector", path, "--description", "You are a pirate.", "--opposite", "You are a clerk."]);
    let ask = |more: &[&str]| {
        json(&[&["ask", "Tell me of your day.", "--panes", "plain", "--max-tokens", "16"], more].concat())
    };
    let plain = ask(&[]);
    assert_eq!(ask(&["--steer", "e=0", "--steer", &format!("{path}=0")]), plain);
    for steered in [ask(&["--steer", "E=1"]), ask(&["--steer", &format!("{path}=1")])] {
        assert_eq!(steered["panes"][0]["prompt"], plain["panes"][0]["prompt"]);
        assert_ne!(steered["panes"][0]["reply"], plain["panes"][0]["reply"]);
    }
    let extraversion =
        |steer| json(&["personality", "--short", "--wordings", "2", "--steer", steer])["traits"]["E"]["score"].as_f64();
    assert!(extraversion("E=1") > Some(3.0) && extraversion("E=-1") < Some(3.0));
}

#[test]
fn a_vector_or_an_adapter_for_another_model_is_refused_with_the_reason() {
    let trained = |name: &str| format!("{}/../../public/trained/smollm2-360m-{name}.gguf", env!("CARGO_MANIFEST_DIR"));
    for (option, value, cause) in [
        ("--steer", format!("{}=1", trained("trait-o")), "made for SmolLM2 360M, and this is SmolLM2 135M"),
        ("--adapter", trained("captain-brine-adapter"), "made for SmolLM2 360M, and this is SmolLM2 135M"),
        ("--adapter", trained("profile"), "made for another model"),
        ("--adapter", trained("trait-o"), "no GGUF file of a LoRA adapter"),
        ("--way", "adapter".into(), "made for SmolLM2 360M"),
        ("--steer", "X=1".into(), "neither a file nor a trait's letter"),
        ("--steer", "E=2".into(), "from -1 to 1"),
    ] {
        let output = run(&["ask", "Hi", "--panes", "role", "--model", MODEL, option, &value]);
        let refusal = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && refusal.contains(cause), "{refusal}");
    }
}
