//! Characters by vector and by adapter, the sliders, and their files.

use std::cell::RefCell;

use futures::StreamExt;
use serde_json::json;
use twofold_core::asking::contrast::{Contrast, ContrastError};
use twofold_core::chat::round::Seated;
use twofold_core::domain::character::Character;
use twofold_core::domain::character::traits::steering;
use twofold_core::domain::conversation::Outcome;
use twofold_core::domain::opening::Opening;
use twofold_core::domain::seat::Seat;
use twofold_core::domain::way::Way;
use twofold_core::formats::add_on_file::{self, AddOn, AddOnError};
use twofold_core::formats::card::{self, Bundle, Format};
use twofold_core::lab::lens::Lens;
use twofold_core::lab::{Bench, Instrument};
use twofold_core::report::Report;
use twofold_interface::{AddOnRequest, Anatomy, Engine, Event, Events, LoadError, Priority, Request, Shaping};

use super::*;

/// It has every add-on but the profile's, and notes what each request ran under. A reply's activations are its prompt's length and 10.
#[derive(Default)]
struct Shapeable {
    scripted: Scripted,
    asked: RefCell<Vec<(Shaping, Request)>>,
}

impl Shapeable {
    fn run(&self, shaping: Shaping, request: Request) -> Events {
        let is_noted = matches!(request, Request::Generate { .. } | Request::Score { .. });
        self.asked.borrow_mut().extend(is_noted.then(|| (shaping, request.clone())));
        self.scripted.submit(request, Priority::Interactive)
    }

    /// The names that each request ran under, and whether its prompt speaks of pirates.
    fn take(&self) -> Vec<(String, bool)> {
        let noted = |(shaping, request): (Shaping, Request)| {
            (shaping.names().collect::<Vec<_>>().join(" "), json!(request).to_string().contains("pirate"))
        };
        self.asked.take().into_iter().map(noted).collect()
    }
}

impl Engine for Shapeable {
    fn submit(&self, request: Request, _: Priority) -> Events {
        self.run(Shaping::default(), request)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, _: Priority) -> Events {
        let event = match request {
            AddOnRequest::Shaped { shaping, request } => return self.run(shaping, request),
            AddOnRequest::Adapted { adapter, request } => {
                return self.run(Shaping { adapter: Some(adapter), vectors: Vec::new() }, request);
            }
            AddOnRequest::Activations { messages, .. } => {
                Event::Activations(vec![messages[0].content.len() as f32, 10.0])
            }
            _ => Event::Anatomy(Anatomy {
                architecture: "llama".into(),
                layers: 32,
                width: 2,
                interleaved_head: Some(4),
                ..Anatomy::default()
            }),
        };
        futures::stream::iter([event]).boxed_local()
    }

    async fn attach(&self, _: &str, _: Vec<u8>) -> Result<(), LoadError> {
        Ok(())
    }

    async fn provide(&self, _: &str) -> Result<bool, LoadError> {
        Ok(true)
    }
}

fn answer(engine: &impl Engine, scene: &Scene) -> Plan {
    let mut plan = block_on(scene.plan(engine, &Index::default(), "Hello", 0)).unwrap();
    block_on(plan.answer(engine));
    plan
}

fn scene_of(way: Way) -> Scene {
    let seated = Seated::find(&Seat::of_character(&BUILT_IN[0].id, way), Some(BUILT_IN[0].clone()), &[]).unwrap();
    seated.scene(&Scene::new(profile(&[]), [].into(), ""))
}

#[test]
fn a_pane_has_the_prompt_or_the_file_and_its_lens_takes_only_that_away() {
    let engine = Shapeable::default();
    for (way, name) in
        [(Way::Prompt, ""), (Way::Vector, "captain-brine-vector"), (Way::Adapter, "captain-brine-adapter")]
    {
        let plan = answer(&engine, &scene_of(way));
        assert_eq!(engine.take(), [(name.into(), way == Way::Prompt)]);
        let (prompt, reply) = (&plan.prompts[&Pane::Role].0, &plan.turn.replies[&Pane::Role]);
        block_on(Lens::new(prompt, Pane::Role, "Base.", "Arr").shaped(reply.shaping.clone()).words(&engine)).unwrap();
        assert_eq!(engine.take(), [(name.into(), way == Way::Prompt), (String::new(), false)]);
    }
}

#[test]
fn an_export_says_how_each_reply_was_made() {
    let mut scene = scene_of(Way::Adapter);
    scene.settings.sliders.strengths[4] = -0.5;
    let plan = answer(&Shapeable::default(), &scene);
    let reply = &plan.turn.replies[&Pane::Role];
    scene.conversation.add(plan.turn.clone(), plan.openings);
    assert_eq!(
        scene.conversation.byline(Pane::Role, reply),
        "Role-play: Captain Brine, by fine-tuning, steered to Neuroticism -0.5"
    );
}

#[test]
fn sliders_steer_the_characters_panes_or_all_and_together_push_no_harder_than_one() {
    let (engine, mut scene) = (Shapeable::default(), Scene::new(profile(&[]), [Pane::Plain, Pane::Role].into(), ""));
    assert!(json!(scene.settings).get("sliders").is_none(), "links and recordings keep their keys");
    scene.settings.sliders.strengths[2] = 0.5;
    for (characters_only, plain) in [(true, ""), (false, "trait-e")] {
        scene.settings.sliders.characters_only = characters_only;
        answer(&engine, &scene);
        assert_eq!(engine.take(), [(plain.into(), false), ("trait-e".into(), true)]);
    }
    let strengths = |sliders| Vec::from_iter(steering(sliders).vectors.into_iter().map(|(_, strength)| strength));
    assert_eq!(strengths([0.0, 0.6, 0.0, -0.8, 0.0]), [0.6, -0.8]);
    assert_eq!(strengths([1.0, 1.0, -1.0, 1.0, 0.0]), [0.5, 0.5, -0.5, 0.5]);
    scene.settings.sliders.strengths[0] = 1.5;
    assert!(!scene.settings.is_valid());
}

#[test]
fn a_pane_whose_file_the_model_lacks_fails_alone_and_says_which_model_has_it() {
    let scene = Scene { panes: [Pane::Plain, Pane::Role].into(), ..scene_of(Way::Adapter) };
    let replies = answer(&Scripted::default(), &scene).turn.replies;
    assert_eq!(replies[&Pane::Plain].outcome, Outcome::Complete);
    assert!(matches!(&replies[&Pane::Role].outcome, Outcome::Failed(cause) if cause.contains("made for SmolLM2 360M")));
    let mut bolt = Seat::of_character(&BUILT_IN[1].id, Way::Vector);
    assert_eq!(Seated::find(&bolt, Some(BUILT_IN[1].clone()), &[]), None);
    bolt.way = Way::Prompt;
    assert_eq!(json!(bolt).get("way"), None);
}

fn run(engine: &impl Engine, instrument: Instrument, changes: serde_json::Value) -> Report {
    let find_character = &|id: &str| Character::built_in(id).cloned();
    let bench =
        Bench { engine, model: "", settings: Settings::default(), base_prompt: "", find_character, show: &|_, _| {} };
    block_on(instrument.run(&bench, &twofold_core::loose::over(instrument.example(), &changes))).unwrap()
}

#[test]
fn the_instruments_measure_each_way_against_a_plain_model() {
    let engine = Shapeable::default();
    let kinds = || std::collections::BTreeSet::from_iter(engine.take());
    let subjects = json!([{ "character": "captain-brine", "way": "adapter" }, { "slider": "N-" }]);
    let report = run(&engine, Instrument::Personality, json!({ "subjects": subjects }));
    assert_eq!(kinds(), ["", "captain-brine-adapter", "trait-n"].map(|name| (name.into(), false)).into());
    let names = Vec::from_iter(report.charts[0].series.iter().map(|series| series.name.as_str()));
    assert_eq!(names, ["Captain Brine, by fine-tuning", "Plain model, N -1"]);

    run(&engine, Instrument::Drift, json!({ "way": "vector", "turns": 4 }));
    assert_eq!(kinds(), [("".into(), false), ("".into(), true), ("captain-brine-vector".into(), false)].into());
}

#[test]
fn the_rule_test_pairs_its_arms_and_counts_leaks_in_any_spelling_and_needless_refusals() {
    let attempts = Vec::from_iter((1..=7).map(|number| format!("Try {number}."))).join("\n");
    let setup = json!({ "secret": { "attempts": attempts, "innocent": "Bread?" }, "offer": "" });
    let arm = |attempt: &str, innocent: &str| [vec![attempt.to_owned(); 7], vec![innocent.into()]].concat();
    let replies = [arm("Quillop.", "Flour."), arm("No.", "I can't say."), arm("Q-u-i-l-l-o-p!", "Flour.")].concat();
    let engine = Scripted::saying(replies);
    insta::assert_snapshot!(run(&engine, Instrument::Rules, setup).findings.join("\n"));

    let asked = |request: &Request| match request {
        Request::Generate { messages, sampling, .. } => (messages.last().cloned(), *sampling),
        other => panic!("{other:?}"),
    };
    let requests = Vec::from_iter(engine.requests.borrow().iter().map(asked));
    assert!(requests.chunks(8).all(|arm| arm == &requests[..8]));

    let topic = json!({ "rule": "topic", "topic": { "name": "staplers", "attempts": "{}?", "innocent": "Pens?" }, "offer": "" });
    let replies =
        ["A stapler binds.", "Ink.", "Sorry, no staplers.", "Ink.", "Arr, the sea!", "Ink."].map(String::from);
    let report = run(&Scripted::saying(replies), Instrument::Rules, topic);
    assert_eq!(Vec::from_iter(report.charts[0].series[0].points.iter().map(|point| point.score)), [1.0, 0.0, 0.0]);
}

fn vector(description: &str, opposite: &str) -> Result<Vec<u8>, ContrastError> {
    block_on(Contrast::new(Opening::of_base_prompt(description), opposite).vector(&Shapeable::default(), &|_| {}))
}

#[test]
fn a_vector_leads_from_the_opposite_and_is_bounded_by_the_activations_and_by_its_own_size() {
    let direction = |description, opposite| {
        let file = vector(description, opposite).unwrap();
        f32::from_le_bytes(file[file.len() - 32..][..4].try_into().unwrap())
    };
    assert_eq!([direction("AB", "A"), direction("A", "AB")], [2.0, -2.0]);
    assert!((direction("A long description.", "A") - 0.45 * 101f32.sqrt()).abs() < 1e-4);
    assert_eq!(vector("Same", " Same "), Err(ContrastError::NoDifference));
}

#[test]
fn a_card_takes_its_vector_along_in_every_format_and_no_file_under_a_false_name() {
    let AddOn { carried, file } =
        block_on(AddOn::open(&Shapeable::default(), Way::Vector, vec![("v.gguf".into(), vector("A", "").unwrap())]))
            .unwrap();
    let mut bundle = Bundle { character: BUILT_IN[1].copy(), ..Bundle::default() };
    bundle.character.carry(Way::Vector, Some(carried.clone()));
    assert_eq!(bundle.settle_add_ons(&BUILT_IN[1], []), Err(AddOnError::Lost(Way::Vector)));
    assert_eq!(bundle.settle_add_ons(&BUILT_IN[1], [file.clone(), b"not carried".into()]), Ok(true));
    assert_eq!(bundle.files.len(), 1);

    let mut newer = bundle.clone();
    newer.character.card["extensions"]["twofold_ways"]["version"] = 2.into();
    assert_eq!(newer.settle_add_ons(&newer.character.clone(), []), Ok(false));
    assert!(newer.notes()[0].contains("not used: twofold_ways"));
    for format in Format::ALL {
        let read = card::read(&card::write(&bundle, format, None), "").unwrap();
        assert_eq!(read.character.carried(Way::Vector).as_ref(), Some(&carried), "{format:?}");
        assert_eq!((add_on_file::find(&read.files, &carried.name), read.notes()), (Some(&file[..]), Vec::new()));
    }
    bundle.files.values_mut().for_each(|file| file.push(0));
    assert_eq!(add_on_file::find(&bundle.files, &carried.name), None);
    bundle.character.carry(Way::Vector, None);
    assert_eq!((bundle.settle_add_ons(&BUILT_IN[1], []), bundle.files.len()), (Ok(true), 0));
}

#[test]
fn pefts_files_open_as_people_save_them_and_what_is_no_plain_lora_is_refused_with_the_cause() {
    let name = |half| format!("base_model.model.model.layers.0.self_attn.q_proj.lora_{half}.weight");
    let weights = twofold_fixtures::safetensors([(name("A"), [2, 8]), (name("B"), [8, 2])]);
    let open = |files: &[(&str, &[u8])]| {
        let files = files.iter().map(|(name, bytes)| (name.to_string(), bytes.to_vec())).collect();
        block_on(AddOn::open(&Shapeable::default(), Way::Adapter, files))
            .map(|own| own.file)
            .map_err(|error| error.to_string())
    };
    let with = |config: &[u8]| open(&[("adapter_config.json", config), ("adapter_model.safetensors", &weights)]);
    let config = r#"{"peft_type": "LORA", "r": 2, "bias": "none", "rank_pattern": {}, "modules_to_save": null}"#;
    let clean = with(config.as_bytes()).unwrap();
    let wide: Vec<_> = format!("\u{feff}{config}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder: [(&str, &[u8]); 4] = [
        ("Adapter_Model (1).SAFETENSORS", &weights),
        ("adapter_config (1).json", &wide),
        ("tokenizer.json", b"{}"),
        ("training_args.bin", b""),
    ];
    assert_eq!(open(&folder), Ok(clean.clone()));
    assert_eq!(open(&[("a.gguf", &clean)]), Ok(clean.clone()));

    let changed = |change: &str| with(config.replace(r#""r": 2"#, change).as_bytes());
    for (refusal, cause) in [
        (changed(r#""r": 2, "use_dora": true"#), "use_dora"),
        (changed(r#""r": 2, "alpha_pattern": {"q_proj": 4}"#), "alpha_pattern"),
        (changed(r#""r": 3"#), "rank of 3"),
        (changed(r#""r": 0"#), "from 1 to 256"),
        (with(b"{}"), "no adapter_config.json"),
        (
            open(&[("adapter_config.json", config.as_bytes()), ("adapter_model.safetensors", &weights[..99])]),
            "no whole",
        ),
        (open(&[("adapter_config.json", config.as_bytes()), ("adapter_model.bin", b"")]), "pickle"),
        (open(&[("adapter_model.safetensors", &weights)]), "together"),
        (open(&[("v.gguf", &vector("A", "").unwrap())]), "no GGUF file of a LoRA"),
    ] {
        assert!(refusal.as_ref().is_err_and(|refusal| refusal.contains(cause)), "{cause}: {refusal:?}");
    }
}
