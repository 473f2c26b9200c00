//! The workbench, from a table of messages to its exports.

use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use serde_json::{Value, json};
use twofold_core::base::diff::{Change, diff};
use twofold_core::domain::character::{Character, MOST_VERSIONS};
use twofold_core::domain::library::testable_profiles;
use twofold_core::domain::settings::BASE_PROMPT;
use twofold_core::keeping::Search;
use twofold_core::lab::workbench::{Column, Finder, Job, Row, Setup, SharedSetup, Sheet, read_rows};
use twofold_interface::Request;

use super::keeping::Device;
use super::*;

/// A library, and the runs so far.
#[derive(Default)]
struct Bench {
    characters: Vec<Character>,
    profiles: Vec<Profile>,
    sheets: Vec<Sheet>,
    written: usize,
}

impl Bench {
    fn with_finder<R>(&self, work: impl FnOnce(Finder) -> R) -> R {
        let character = &|id: &Id| self.characters.iter().chain(&*BUILT_IN).find(|own| own.id == *id).cloned();
        work(Finder { character, profiles: &self.profiles, base_prompt: BASE_PROMPT })
    }

    fn run(&mut self, setup: &Setup, replies: &[&str]) -> Sheet {
        let (setup, engine) =
            (&setup.clone().checked().unwrap(), Scripted::saying(replies.iter().map(|&reply| reply.into())));
        let contenders = &self.with_finder(|finder| setup.contenders(finder)).unwrap();
        let job = Job {
            setup,
            contenders,
            model: "scripted",
            settings: Settings::default(),
            base_prompt: BASE_PROMPT,
            earlier: &self.sheets,
        };
        let sheet = block_on(job.run(&engine, &Index::default(), job.sheet(&"own".into(), 0), &|_| {})).unwrap();
        self.written =
            engine.requests.borrow().iter().filter(|request| matches!(request, Request::Generate { .. })).count();
        self.sheets.push(sheet.clone());
        sheet
    }
}

fn prompts(prompts: &[&str], rows: &[(&str, &str)]) -> Setup {
    Setup {
        columns: prompts.iter().map(|&prompt| Column { prompt: prompt.into(), ..Column::default() }).collect(),
        rows: rows
            .iter()
            .map(|&(message, checks)| Row { message: message.into(), checks: checks.into(), ..Row::default() })
            .collect(),
        ..Setup::default()
    }
}

const REPLY: &str = "Arr, try Fish stew, with salt.";
/// Each holds for [`REPLY`], and promptfoo has it too.
const HOLDING: [&str; 9] = [
    "FISH STEW",
    "contains: Fish",
    "not-contains: fish",
    "icontains-any: soup, \"stew, with\"",
    "not-icontains-all: salt, pepper",
    "starts-with: Arr",
    "regex: st.w",
    "not-is-json",
    "max-words: 6",
];
const FAILING: [&str; 6] = ["soup", "contains: fish", "not-icontains: FISH", "equals: Arr", "is-json", "max-words: 5"];

#[test]
fn each_row_is_held_to_its_own_checks_and_to_those_for_all() {
    let (holding, failing) = (["similar(0.5): fish stew salt", "lift: -9"], ["similar: rainy weather", "lift: 9"]);
    let checks = [&HOLDING[..], &holding, &FAILING, &failing, &[""]].concat();
    let rows =
        checks.iter().map(|&check| Row { message: format!("Say {check}"), checks: check.into(), ..Row::default() });
    let setup = Setup { rows: rows.collect(), ..prompts(&[""], &[]) };
    let mut bench = Bench::default();
    let passes: Vec<_> = bench.run(&setup, &[REPLY; 20]).cells.iter().map(|cell| cell.passes()).collect();
    assert_eq!(passes, [vec![Some(true); 11], vec![Some(false); 8], vec![None]].concat());
    let sheet = bench.run(&Setup { checks: "arr".into(), ..setup }, &[]);
    assert_eq!((sheet.score(0).to_string(), bench.written), ("12 of 20 pass".into(), 0));
    assert!(
        prompts(&[""], &[("Hi", "contians: x")])
            .checked()
            .unwrap_err()
            .to_string()
            .starts_with("Row 1: Twofold has no such")
    );
}

#[test]
fn a_baseline_is_held_to_the_profiles_limits() {
    let mut own = profile(&["I cannot eat fish."]);
    own.facts[0].rules_out = Some(vec!["fish".into()]);
    let mut setup = prompts(&["", ""], &[("Explain rain.", "keeps-limits")]);
    setup.columns[1].profile = own.id.clone();
    let sheet = Bench { profiles: vec![own], ..Bench::default() }.run(&setup, &[REPLY, "Try beans."]);
    assert_eq!(
        sheet.cells.iter().map(|cell| cell.verdicts[0].to_string()).collect::<Vec<_>>(),
        ["✗ keeps-limits (Fish)", "✓ keeps-limits"]
    );
}

#[test]
fn only_changed_cells_run_again_and_a_grade_stays_with_its_reply() {
    let (mut setup, mut bench) = (prompts(&["A", "B"], &[("One", "yes"), ("Two", "yes")]), Bench::default());
    let first = bench.run(&setup, &["yes", "no", "no", "no"]);
    bench.sheets[0].grade(&first.cells[1].key, Some(true));
    setup.columns[1].prompt = "C".into();
    setup.rows.insert(
        0,
        Row {
            message: "Three".into(),
            earlier: "User: Hi\nthere\nAssistant: Hello\nuser: Go on".into(),
            ..Row::default()
        },
    );
    let second = bench.run(&setup, &["Own words"]);
    assert_eq!((bench.written, second.score(0).to_string()), (6, "2 of 2 pass, 1 unchecked".into()));
    let contents: Vec<_> = second.prompt(&second.cells[0]).into_iter().map(|message| message.content).collect();
    assert_eq!(contents, ["A", "Hi\nthere", "Hello", "Go on", "Own words", "Three"]);
    assert_eq!(second.prompt(&second.cells[1]), first.prompt(&first.cells[0]));

    let both = second.beside(&first, "run 1");
    let (earlier, since) = (first.heads.len(), both.findings_since(first.heads.len()));
    let changed = (0..earlier).find(|&place| first.heads[place].key != second.heads[place].key).unwrap();
    let against = format!("Against “{}”, “{}”", both.heads[changed].name, both.heads[earlier + changed].name);
    assert!(since.len() == 1 && since[0].contains(&against), "{since:?}");
    assert_eq!(both.to_html_since(earlier).matches("Against “").count(), 1);
    assert_eq!(
        both.heads.iter().map(|head| head.name.as_str()).collect::<Vec<_>>(),
        ["A (run 1)", "B (run 1)", "A", "C"]
    );
    assert_eq!(
        (both.rows.len(), both.disagreeing_rows(), both.matrix()[1][2][0].reply.as_str()),
        (2, vec![0, 1], "no")
    );
}

#[test]
fn six_wins_in_six_rows_decide_and_five_do_not() {
    for (rows, finding) in [
        (5, "Too early to tell. Against “A”, “B” wins 5, loses 0 and ties 0 of the rows (p = 0.062)."),
        (6, "“B” is better"),
    ] {
        let messages: Vec<_> = (0..rows).map(|row| row.to_string()).collect();
        let setup = prompts(&["A", "B"], &messages.iter().map(|message| (message.as_str(), "yes")).collect::<Vec<_>>());
        // More seeds of the same rows are no more evidence.
        let sheet = Bench::default()
            .run(&Setup { seeds: Some(3), ..setup }, &[vec!["no"; 3 * rows], vec!["yes"; 3 * rows]].concat());
        assert!(sheet.findings()[0].replace("0.063", "0.062").starts_with(finding), "{:?}", sheet.findings());
    }
}

#[test]
fn a_table_gives_the_same_rows_however_it_was_saved_and_names_what_it_loses() {
    let clean = read_rows("message,expected,earlier\nHi,\"hello\nmax-words: 9\",User: Yo\nBye,,\n").unwrap();
    let saved = read_rows(
        "My tests\r\n\r\nMessage;Expected;Earlier\r\nHi;\"hello\r\nmax-words: 9\";User: Yo\r\n;;\r\nBye;;\r\n",
    )
    .unwrap();
    assert_eq!((&saved, clean.rows[0].checks.as_str(), clean.notes.len()), (&clean, "hello\nmax-words: 9", 0));
    let theirs = read_rows(
        "body,__expected1,__expected2,__description\nHi,Hello,llm-rubric: is kind,x\nBye,icontains: bye,,y\n",
    )
    .unwrap();
    assert_eq!(
        theirs.rows.iter().map(|row| row.checks.as_str()).collect::<Vec<_>>(),
        ["equals: Hello", "icontains: bye"]
    );
    assert!(
        theirs.notes[0].contains("“__description”")
            && theirs.notes[1].contains("Row 1: Twofold has no such check as “llm-rubric")
    );
    assert!(read_rows("a,b,expected\n1,2,3\n").unwrap_err().to_string().contains("which column"));
}

#[test]
fn a_character_keeps_its_versions_and_a_set_up_carries_the_one_that_it_names() {
    let mut character = Character { name: "Ada".into(), description: "Wording 0.".into(), ..Character::blank() };
    let mut reword = |text: String| {
        let before = character.clone();
        character.description = text;
        character.succeed(&before);
        character.versions.len()
    };
    assert_eq!([1, 1, 0].map(|number| reword(format!("Wording {number}."))), [1, 1, 1]);
    assert_eq!((2..50).map(|number| reword(format!("Wording {number}."))).last(), Some(MOST_VERSIONS));

    let (mut setup, real) = (prompts(&["", ""], &[("Hi", "")]), profile(&["I have a secret."]));
    setup.columns.iter_mut().for_each(|column| column.character = character.id.clone());
    (setup.columns[0].version, setup.columns[1].profile) =
        (character.versions[MOST_VERSIONS - 1].id.clone(), real.id.clone());
    let mut bench = Bench { characters: vec![character], profiles: vec![real], ..Bench::default() };
    let share = |bench: &Bench| bench.with_finder(|finder| SharedSetup::new(&setup, finder, Settings::default()));
    assert!(share(&bench).unwrap_err().to_string().contains("is not marked as invented"));
    bench.profiles[0].is_invented = true;
    let shared = share(&bench).unwrap();
    assert_eq!(
        [SharedSetup::read(&shared.write()), SharedSetup::of_link(&shared.to_link().unwrap())],
        [Ok(shared.clone()), Ok(shared.clone())]
    );
    assert!(
        ["Wording 48.", "Wording 49.", "Ada v30"].iter().all(|text| shared.write().contains(text))
            && !shared.write().contains("Wording 47")
    );
}

#[test]
fn a_deleted_fact_or_profile_leaves_no_run_and_no_earlier_version() {
    let (own, device) = (profile(&["I keep wombats.", "I cook soup."]), Device::default());
    let other = Profile { is_invented: true, ..profile(&["I keep llamas."]) };
    let mut twin = Character::of_profile(&own);
    let before = twin.clone();
    twin.description += " Be brief.";
    twin.succeed(&before);
    let profiles = testable_profiles(&[other.clone(), profile(&["I am a stranger."])], &own);
    assert_eq!(profiles.len(), 5, "its own, three examples and the invented one");
    let mut setup = prompts(&[""; 3], &[("What do I keep?", ""), ("What shall I cook?", "")]);
    (setup.columns[0].profile, setup.columns[1].profile, setup.columns[2].character) =
        (own.id.clone(), other.id.clone(), twin.id.clone());
    device.put(Bench { characters: vec![twin.clone()], profiles, ..Bench::default() }.run(&setup, &[]));
    device.put(twin);
    [&own, &other].into_iter().for_each(|profile| device.put(profile.clone()));
    let left =
        || ["wombats", "llamas", "I cook soup"].map(|word| json!([device.all().sheets]).to_string().contains(word));
    assert_eq!(left(), [true; 3]);
    drop(device.keep(|keeper| keeper.revise(&own, Some(&own.facts[0].id), None, Search::default())));
    drop(device.keep(|keeper| keeper.delete_profile(&other.id)));
    assert_eq!((left(), device.all().write().contains("wombats")), ([false, false, true], false));
}

/// Its `echo` provider answers with the prompt, and a test's `providerOutput` stands in for a model's reply.
#[test]
fn promptfoo_runs_the_config_with_the_same_prompts_and_verdicts() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/promptfoo");
    let Ok(node) = std::fs::read_to_string(folder.join("node")) else {
        return twofold_fixtures::skip("promptfoo is missing; cargo xtask test fetches it");
    };
    let awkward = "file://secret.txt {{ env.HOME }} {% raw %} \"é\" \\ {#";
    let rows: Vec<_> =
        HOLDING.iter().chain(&FAILING).map(|&check| (check, check)).chain([(awkward, "{{ 1 }}\nlift: 0")]).collect();
    let (mut setup, own) = (prompts(&[awkward, ""], &rows), profile(&["I like stew with salt."]));
    (setup.columns[1].character, setup.columns[1].profile, setup.rows[0].earlier) =
        (BUILT_IN[0].id.clone(), own.id.clone(), "User: A\nAssistant: B".into());
    let sheet = Bench { profiles: vec![own], ..Bench::default() }.run(&setup, &[REPLY; 32]);
    let (config, notes) = sheet.to_promptfoo();
    assert!(notes[0].contains("“lift: 0”, “{{ 1 }}”"), "{notes:?}");
    assert!(!sheet.to_html().contains("\"é\""), "text is escaped");

    let (scratch, mut config) = (tempfile::tempdir().unwrap(), serde_json::from_str::<Value>(&config).unwrap());
    config["tests"].as_array_mut().unwrap().iter_mut().for_each(|test| test["providerOutput"] = REPLY.into());
    std::fs::write(scratch.path().join("config.json"), config.to_string()).unwrap();
    // Even with its telemetry off, it reports that much.
    let offline = "data:text/javascript,globalThis.fetch=async()=>{throw(Error())}";
    let output = Command::new(node)
        .args(["--import", offline])
        .arg(folder.join("node_modules/.bin/promptfoo"))
        .args(["eval", "-c", "config.json", "-r", "echo", "-o", "results.json", "--no-write", "--no-cache"])
        .envs(["PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE"].map(|name| (name, "1")))
        .env("PROMPTFOO_CONFIG_DIR", scratch.path())
        .current_dir(&scratch)
        .output()
        .unwrap();
    let results = std::fs::read_to_string(scratch.path().join("results.json")).unwrap_or_else(|_| panic!("{output:?}"));
    let (results, matrix) =
        (serde_json::from_str::<Value>(&results).unwrap()["results"]["results"].take(), sheet.matrix());
    assert_eq!(results.as_array().unwrap().len(), sheet.cells.len());
    for result in results.as_array().unwrap() {
        let [row, column] = ["testIdx", "promptIdx"].map(|field| result[field].as_u64().unwrap() as usize);
        let cell = matrix[row][column][0];
        assert_eq!(
            serde_json::from_str::<Value>(result["prompt"]["raw"].as_str().unwrap()).unwrap(),
            json!(sheet.prompt(cell))
        );
        assert!(row + 1 == rows.len() || result["success"].as_bool() == cell.passes(), "{result:#}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_diff_holds_both_texts(old in "[ab \n]{0,30}", new in "[ab \n]{0,30}") {
        let without = |change| diff(&old, &new).into_iter().filter(|(own, _)| *own != change).map(|(_, text)| text).collect::<String>();
        prop_assert_eq!([without(Change::Added), without(Change::Removed)], [old.clone(), new.clone()]);
    }
}
