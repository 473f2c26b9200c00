//! A lesson from its author, through a student, back to the teacher.

use std::io::Read;

use base64::Engine as _;
use proptest::prelude::*;
use serde_json::{Value, json};
use twofold_core::backup::Backup;
use twofold_core::domain::character::Character;
use twofold_core::domain::maker::Maker;
use twofold_core::domain::preferences::Preferences;
use twofold_core::domain::profile::{self, Invented};
use twofold_core::formats::link::Setup;
use twofold_core::keeping::adopt_lesson;
use twofold_core::lesson::{
    Answer, Gathering, HandIn, HandInError, LESSONS, Lesson, LessonError, Library, Part, SavedLesson, Work,
};
use twofold_core::stage::{self, SavedScenario};

use super::keeping::Device;
use super::*;

/// A teacher's library, and a lesson that names one thing of each sort in it.
struct Teacher {
    library: Backup,
    file: Value,
}

impl Teacher {
    fn new() -> Self {
        let character =
            Character { name: "Hypatia".into(), description: "You teach geometry.".into(), ..Character::blank() };
        let invented = Profile { is_invented: true, ..profile(&["I keep bees.", "I fear heights."]) };
        let mut scenario = SavedScenario::new(stage::BUILT_IN[0].file.clone(), &Maker::of(&invented.id));
        scenario.file["cast"][0]["character"] = json!(character.id);
        let mut file = SavedLesson::blank(&Maker::of(&invented.id), 0).file;
        file["steps"] = json!([
            {
                "id": "a", "title": "Ask", "predict": "Which?", "predict_choices": ["This", "That"], "discuss": "Why?",
                "as": invented.id, "compare": { "character": character.id, "panes": ["role", "profile"], "message": "Hello" },
            },
            { "id": "b", "lab": { "instrument": "drift", "setup": { "character": character.id } } },
            { "id": "c", "stage": scenario.id },
        ]);
        let profiles = vec![invented, profile(&["I have a secret."])];
        Self {
            library: Backup { characters: vec![character], profiles, scenarios: vec![scenario], ..Backup::default() },
            file,
        }
    }

    fn open(&self) -> Result<Lesson, LessonError> {
        open(&self.file, &self.library)
    }
}

fn open(file: &Value, Backup { characters, profiles, scenarios, .. }: &Backup) -> Result<Lesson, LessonError> {
    Lesson::open(file, Library { characters, profiles, scenarios })
}

fn unpacked(link: &str) -> String {
    let (bytes, mut text) = (base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(link).unwrap(), String::new());
    flate2::read::ZlibDecoder::new(bytes.as_slice()).read_to_string(&mut text).unwrap();
    text
}

fn hand_in(lesson: &Lesson, name: &str, answers: [&str; 2]) -> HandIn {
    let mut work = Work { name: name.into(), ..Work::new(&lesson.id, &"own".into()) };
    for step in lesson.steps.iter().filter(|step| step.id.as_str() == "a") {
        Part::ALL
            .into_iter()
            .zip(answers)
            .for_each(|(part, text)| work.attempt(step).give(Answer::new(step, part, text)));
    }
    HandIn::new(&work, lesson, 1)
}

fn files(hand_ins: impl IntoIterator<Item = HandIn>) -> Vec<(String, Result<HandIn, String>)> {
    let read = |own: HandIn| HandIn::read(&own.write().unwrap()).map_err(|error| error.to_string());
    hand_ins.into_iter().zip(1..).map(|(own, number)| (format!("{number}.json"), read(own))).collect()
}

#[test]
fn a_file_and_a_link_carry_what_the_steps_name() {
    let lesson = Teacher::new().open().unwrap();
    assert_eq!(Lesson::read(&lesson.write()).as_ref(), Ok(&lesson));
    assert_eq!(Lesson::of_link(&lesson.to_link().unwrap()).as_ref(), Ok(&lesson));
    let (step, character) = (&lesson.steps[0], &lesson.characters[0]);
    assert_eq!((lesson.characters.len(), &step.compare.as_ref().unwrap().character), (1, &character.id));
    assert_eq!(lesson.person(step).lines(), ["I keep bees.", "I fear heights."]);
    assert_eq!(lesson.steps[1].lab.as_ref().unwrap().resolve().unwrap().1["character"], character.id.as_str());
    let scenario = lesson.scenario(lesson.steps[2].stage.as_ref().unwrap()).unwrap();
    assert_eq!(scenario.file["cast"][0]["character"], character.id.as_str());
    assert!(LESSONS.iter().all(|own| Lesson::read(&own.write()).unwrap().built_in() == Some(own)));
}

#[test]
fn a_lesson_that_was_sent_can_be_edited_and_comes_out_the_same() {
    let (lesson, device) = (Teacher::new().open().unwrap(), Device::default());
    let adopt = || adopt_lesson(&device, &Maker::of(&"own".into()), &lesson);
    let (file, again) = (adopt(), adopt());
    let library = device.0.borrow();
    assert_eq!((library.characters.len(), library.profiles.len(), library.scenarios.len()), (1, 1, 1));
    assert_eq!((open(&file, &library), &file), (Ok(lesson), &again));
    assert!(!file.to_string().contains("bees"), "it must follow the profile, and hold no copy");
}

#[test]
fn a_lesson_follows_its_profile_and_never_takes_a_real_one() {
    let mut teacher = Teacher::new();
    let own = &mut teacher.library.profiles[0];
    own.facts.remove(0);
    own.facts.push(Fact { is_off: true, ..Fact::new("I snore.").unwrap() });
    let text = teacher.open().unwrap().write();
    assert!(text.contains("heights") && !["bees", "snore", "secret"].iter().any(|word| text.contains(word)));

    teacher.library.profiles[0].is_invented = false;
    assert!(teacher.open().unwrap_err().to_string().starts_with("Step 1: its profile is not marked as invented"));

    // People tell the example real things.
    let mut example = profile::BUILT_IN[0].clone();
    (example.is_invented, example.facts) = (true, teacher.library.profiles[1].facts.clone());
    teacher.file["steps"][0]["as"] = json!(example.id);
    teacher.library.profiles.push(example.clone());
    let setup =
        Setup { character: BUILT_IN[0].clone(), message: String::new(), options: Preferences::default().options() };
    let link = setup.write_with(Invented::of(&example).as_ref()).unwrap();
    assert!(!(teacher.open().unwrap().write() + &unpacked(&link)).contains("secret"));
    assert_eq!(Setup::read_with_profile(&link).unwrap().1.unwrap().profile(), &profile::BUILT_IN[0]);

    let twin = Character::of_profile(&teacher.library.profiles[1]);
    teacher.file["steps"][1]["lab"]["setup"]["character"] = json!(twin.id);
    teacher.library.characters.push(twin);
    assert!(teacher.open().unwrap_err().to_string().contains("is made from a profile"));
}

#[test]
fn a_file_cannot_name_what_it_does_not_carry_and_a_fault_names_its_step() {
    let teacher = Teacher::new();
    assert!(Lesson::read(&teacher.file.to_string()).unwrap_err().to_string().starts_with("Step 1: its character"));
    let lesson = teacher.open().unwrap();
    let fault = |pointer: &str, value: Value| {
        let mut file = lesson.file().clone();
        *file.pointer_mut(pointer).unwrap() = value;
        Lesson::read(&file.to_string()).unwrap_err().to_string()
    };
    assert_eq!(fault("/steps/0/compare/panes", json!([])), "Step 1: tick at least one pane.");
    assert_eq!(fault("/steps/1/lab/instrument", json!("x")), "Step 2: the Lab has no such instrument.");
    assert!(fault("/steps/2", json!(7)).starts_with("Step 3: it must name one view"));
    assert!(fault("/steps/0/predict", json!("x".repeat(2001))).contains("2000 characters"));
    assert_eq!(fault("/version", json!(2)), LessonError::Newer.to_string());
    assert_eq!(fault("/steps", json!(vec![json!({ "profile": "rank" }); 101])), LessonError::Steps.to_string());
    assert_eq!(Lesson::read(&format!("```json\r\n{}```", lesson.write().replace('\n', "\r\n"))), Ok(lesson.clone()));
    assert!(matches!(Lesson::read(lesson.write().trim_end().trim_end_matches('}')), Err(LessonError::Damaged(_))));
}

#[test]
fn a_hand_in_has_each_reply_once_and_none_by_a_real_persons_character() {
    let (lesson, mut chat) = (Teacher::new().open().unwrap(), Chat::new());
    chat.scene.panes = [Pane::Plain, Pane::Role].into();
    let mut rewritten = chat.send("One").turn.alternative(&Default::default(), 2);
    rewritten.edit_reply(Pane::Role, "Mine");
    chat.scene.conversation.add(rewritten, []);
    chat.start_over();
    chat.scene.character = Character::of_profile(&profile(&["I have a secret."]));
    chat.send("Two");
    let mut work = Work::new(&lesson.id, &"own".into());
    work.attempt(&lesson.steps[0]).desk.conversations = chat.conversations();
    let outcomes = HandIn::new(&work, &lesson, 0).steps.remove(0).outcomes;
    let texts: Vec<_> = outcomes.iter().map(|own| (own.message.as_str(), own.text.as_str())).collect();
    assert_eq!(
        texts,
        [("One", "Reply in plain."), ("One", "Reply in role."), ("One", "Mine"), ("Two", "Reply in plain.")]
    );
    assert!(outcomes[2].source.ends_with("Rewritten by you."));
}

#[test]
fn an_answer_stays_with_its_question_when_the_teacher_rewords_or_removes_it() {
    let mut teacher = Teacher::new();
    let first = teacher.open().unwrap();
    let mut work = Work::new(&first.id, &"own".into());
    work.attempt(&first.steps[0]).give(Answer::new(&first.steps[0], Part::Predict, "This"));
    let answers = |lesson: &Lesson, place: usize| -> Vec<_> {
        HandIn::new(&work, lesson, 0).steps[place]
            .answers
            .iter()
            .map(|own| format!("{} {}", own.question, own.text))
            .collect()
    };
    teacher.file["steps"][0]["predict"] = json!("Which lies?");
    let second = teacher.open().unwrap();
    assert_eq!(answers(&second, 0), ["Which? This", "Which lies? ", "Why? "]);
    assert_eq!(work.earlier_answer(&second.steps[0], Part::Predict).unwrap().text, "This");
    assert_eq!(
        (work.answer(&second.steps[0], Part::Predict), work.earlier_answer(&first.steps[0], Part::Predict)),
        ("", None)
    );
    teacher.file["steps"].as_array_mut().unwrap().remove(0);
    assert_eq!(answers(&teacher.open().unwrap(), 2), ["Which? This"]);
}

#[test]
fn a_class_is_counted_and_each_stray_file_is_named() {
    let mut teacher = Teacher::new();
    let lesson = teacher.open().unwrap();
    let (first, second) = (hand_in(&lesson, "Ana", ["This", "It rhymes."]), hand_in(&lesson, "Bo", ["This", ""]));
    let mut later = second.clone();
    (later.time, later.steps[0].answers[0].text) = (5, "That".into());
    // The teacher has reordered the steps since, and this student shares a name.
    teacher.file["steps"].as_array_mut().unwrap().reverse();
    let namesake = hand_in(&teacher.open().unwrap(), "Ana", ["This", "it  rhymes"]);
    let formula = hand_in(&lesson, "=Cy", ["", "@SUM(A1)"]);
    let stray = hand_in(&LESSONS[0], "Di", ["", ""]);

    let mut gathering = Gathering::default();
    gathering.add(files([stray, first.clone(), second.clone(), first, later, namesake, formula, second]));
    let causes: Vec<_> = gathering.left_out.iter().map(|(file, cause)| format!("{file}: {cause}")).collect();
    assert_eq!(
        causes,
        [
            "1.json: It answers another lesson, “The two kinds of persona”.",
            "4.json: It was given twice: 2.json is the same.",
            "3.json: The same student handed in again later, as 5.json.",
            "8.json: The same student handed in again later, as 5.json.",
        ]
    );
    let step = gathering.steps().remove(0);
    let counts = |groups: &[twofold_core::lesson::Group<String>]| {
        groups.iter().map(|own| own.students.len()).collect::<Vec<_>>()
    };
    assert_eq!((counts(&step.tallies[0].chosen), step.tallies[0].unanswered), (vec![2, 1], 1));
    assert_eq!(
        (counts(&step.tallies[1].written), gathering.names()[step.tallies[0].chosen[1].students[0]]),
        (vec![2, 1], "Bo")
    );
    let csv = String::from_utf8(gathering.to_csv()).unwrap();
    assert!(csv.contains(r#""'=Cy",1,"Ask","Discuss","Why?","'@SUM(A1)""#) && csv.lines().count() == 9, "{csv}");
    assert_eq!(HandIn::read(&lesson.write()), Err(HandInError::Lesson));
}

#[test]
fn answers_go_with_their_profile_and_a_restore_keeps_both_sides() {
    let (own, lesson) = (Id::from("own"), &LESSONS[0]);
    let work = |step: usize, text: &str| {
        let mut work = Work::new(&lesson.id, &own);
        work.attempt(&lesson.steps[step]).give(Answer::new(&lesson.steps[step], Part::Discuss, text));
        work
    };
    let mut earlier = work(0, "Old");
    earlier.attempts.extend(work(1, "Kept").attempts);
    let lessons = vec![SavedLesson::copy_of(lesson, &Maker::of(&own), 0)];
    let mut saved = Backup::read(&Backup { answers: vec![earlier], lessons, ..Backup::default() }.write()).unwrap();
    let changes = saved.clone().changes_to(&Backup { answers: vec![work(0, "New")], ..Backup::default() });
    assert_eq!([0, 1].map(|step| changes.answers[0].answer(&lesson.steps[step], Part::Discuss)), ["New", "Kept"]);
    assert_eq!(changes.lessons, saved.lessons);
    saved.leave_out(&[own].into());
    assert_eq!((saved.answers.len(), saved.lessons.len()), (0, 1));
}

/// The pointer to every value in `json`.
fn pointers(json: &Value, at: String) -> Vec<String> {
    let items = json.as_array().into_iter().flatten().enumerate().map(|(place, own)| (place.to_string(), own));
    let fields = json.as_object().into_iter().flatten().map(|(name, own)| (name.clone(), own));
    items.chain(fields).flat_map(|(name, own)| pointers(own, format!("{at}/{name}"))).chain([at.clone()]).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_lesson_is_refused_or_can_run(place: prop::sample::Index, junk in 0..6usize) {
        let mut file = Teacher::new().open().unwrap().file().clone();
        let pointer = place.get(&pointers(&file, String::new())).clone();
        *file.pointer_mut(&pointer).unwrap() = [json!(null), json!(-1), json!("x"), json!([]), json!({}), json!([[1]])][junk].clone();
        if let Ok(lesson) = Lesson::read(&file.to_string()) {
            prop_assert_eq!(&Lesson::read(&lesson.write()).unwrap().steps, &lesson.steps);
            for step in &lesson.steps {
                prop_assert!(step.compare.iter().all(|question| lesson.character(&question.character).is_some()));
                prop_assert!(step.stage.iter().all(|id| lesson.scenario(id).is_some()));
            }
        }
    }
}
