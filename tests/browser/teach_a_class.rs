use twofold_core::Id;
use twofold_core::lesson::{HandIn, LESSONS, Lesson, Work};

use super::*;

const SECRET: &str = "I owe the bank a fortune.";
const INVENTED: &str = "I keep bees.";

impl Visit {
    async fn add_profile(&self, name: &str, fact: &str) -> Result<()> {
        self.press_in(".masthead", "Profile").await?;
        self.press("New profile").await?;
        self.fill("Name", name).await?;
        self.add_fact(fact).await
    }

    /// Opens the address of another server's page, as a clean browser of a student would.
    async fn follow(&self, link: &str) -> Result<()> {
        self.go(link.split_once("#/").map_or("", |(_, route)| route)).await
    }

    async fn hand_in(&self, name: &str, file: &str) -> Result<(String, String)> {
        self.press("Hand in").await?;
        self.fill("Your name", name).await?;
        let shown = self.text("dialog .contents").await?;
        self.press("Save the file").await?;
        let file = String::from_utf8(self.download(file).await?)?;
        self.press("Close").await?;
        Ok((shown, file))
    }
}

#[tokio::test]
async fn a_lesson_goes_from_the_editor_to_a_student_and_back_with_no_real_fact() -> Result<()> {
    let teacher = Visit::to(site()).await?;
    teacher.add_profile("Real", SECRET).await?;
    teacher.go("characters/new").await?;
    teacher.fill("Name", "Hypatia").await?;
    teacher.fill("Description", "You teach geometry.").await?;
    teacher.press("Save").await?;
    teacher.press("Lessons").await?;
    teacher.press("New lesson").await?;
    teacher.fill("Title", "Bees").await?;
    teacher.press("Take a step from another view").await?;
    teacher.press("Hypatia").await?;
    teacher.fill("Message", SECRET).await?;
    teacher.press("Add what is on screen as a step").await?;
    teacher.wait_for_text("it stays behind").await?;

    teacher.add_profile("Sam", INVENTED).await?;
    teacher.press("This person is invented").await?;
    teacher.press("Compare").await?;
    teacher.fill("Message", "What do my bees need?").await?;
    teacher.press("Add what is on screen as a step").await?;
    teacher.press("Back to the editor").await?;
    teacher.fill("Predict", "Who will mention honey?").await?;
    teacher.fill("Choices for Predict", "Hypatia\n\nSam's assistant").await?;
    teacher.fill("Discuss", "Why?").await?;
    teacher.press("Move step 2 up").await?;
    teacher.press("Preview step 1").await?;
    teacher.wait_for_text("Who will mention honey?").await?;
    teacher.press("Back to the editor").await?;
    teacher.reload().await?;
    teacher.press("Share").await?;
    assert!(teacher.text("dialog dl").await?.contains(INVENTED));
    let link = teacher.value("Link").await?;
    teacher.press("Save as a file").await?;
    let file = String::from_utf8(teacher.download("bees.lesson.json").await?)?;
    assert_eq!(Lesson::of_link(link.rsplit('/').next().unwrap())?.write(), file);
    assert!(file.contains(INVENTED) && file.contains("geometry") && !file.contains("bank"));
    teacher.press("Close").await?;

    let student = Visit::with_model(SMALL).await?;
    student.add_fact(SECRET).await?;
    student.follow(&link).await?;
    student.press("Join the lesson").await?;
    student.press("Sam's assistant").await?;
    student.press("Try it").await?;
    student.wait_for("[data-pane=profile][data-state=done]").await?;
    student.wait_for_replies().await?;
    student.fill("Your thoughts", "=It knew the bees").await?;
    let replies = (student.replies("role").await?, student.replies("profile").await?);
    assert!(
        student.prompt("role").await?.contains("You teach geometry.")
            && student.prompt("profile").await?.contains(INVENTED)
    );
    student.reload().await?;
    student.press("Leave the lesson").await?;
    student.press("Continue Bees").await?;
    assert_eq!(student.value("Your thoughts").await?, "=It knew the bees");
    assert_eq!((student.replies("role").await?, student.replies("profile").await?), replies);
    let (shown, file) = student.hand_in("Ana", "bees-ana.json").await?;
    assert!(shown.contains("It knew the bees") && shown.contains("Role-play: Hypatia") && !file.contains("bank"));
    assert_eq!(student.database::<usize>("characters", "count()").await?, 0, "the lesson's own stay in the lesson");

    let (first, mut files) =
        (HandIn::read(&file)?, vec![("Ana.json".to_owned(), file.clone()), ("Ana (1).json".into(), file)]);
    for number in 2..=30 {
        let mut other = first.clone();
        (other.mark, other.name) = (Id::random(), format!("Pupil {number}"));
        other.steps[0].answers[0].text = ["Hypatia", "Sam's assistant", "Sam's assistant"][number % 3].into();
        files.push((format!("{number}.json"), format!("\u{feff}{}", other.write()?.replace('\n', "\r\n"))));
    }
    files.push(("stray.json".into(), HandIn::new(&Work::default(), &LESSONS[0], 0).write()?));
    teacher.drop_files(&files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect::<Vec<_>>()).await?;
    teacher.wait_for("[data-hand-ins='30']").await?;
    assert_eq!(teacher.texts(".count strong").await?, ["10", "20"]);
    let left_out = teacher.text(".left-out").await?;
    assert!(
        left_out.contains("Ana (1).json: It was given twice")
            && left_out.contains("stray.json: It answers another lesson")
    );
    teacher.press_in(".left-out", "Dismiss").await?;
    let shown = teacher.text("main").await?;
    assert!(shown.contains(replies.0[0].lines().next().unwrap()) && !shown.contains("Pupil") && !shown.contains("Ana"));
    teacher.press("Show names").await?;
    teacher.wait_for_text("Pupil 30").await?;
    teacher.press("Export CSV, with names").await?;
    let csv = String::from_utf8(teacher.download("bees-answers.csv").await?)?;
    assert_eq!(csv.matches("\"'=It knew the bees\"").count(), 30);
    Ok(())
}

#[tokio::test]
async fn only_an_invented_profile_goes_into_a_link() -> Result<()> {
    let (visit, other) = (Visit::to(site()).await?, Visit::to(site()).await?);
    visit.add_profile("Sam", INVENTED).await?;
    for is_invented in [false, true] {
        visit.press("Compare").await?;
        visit.press("Share").await?;
        assert_eq!(visit.text("dialog").await?.contains(INVENTED), is_invented);
        other.follow(&visit.value("Link").await?).await?;
        other.press("Use this set-up").await?;
        assert_eq!(other.facts().await? == [INVENTED], is_invented);
        visit.press("Close").await?;
        visit.press("Profile").await?;
        visit.press("This person is invented").await?;
    }
    Ok(())
}

#[tokio::test]
async fn every_view_of_a_built_in_lesson_plays_its_recording_and_keeps_it() -> Result<()> {
    let visit = Visit::to(site()).await?;
    for lesson in LESSONS.iter() {
        let steps = lesson.steps.iter().zip(1..).filter(|(step, _)| step.studio.is_none() && step.profile.is_none());
        for (step, number) in steps {
            visit.go(&format!("lessons/{}/{number}", lesson.id)).await?;
            visit.press("Join the lesson").await?;
            visit
                .wait_until(
                    "!document.querySelector('[data-recording]') && document.body.innerText.includes(arguments[0])",
                    &step.predict,
                )
                .await?;
            visit.press("Try it").await?;
            visit.wait_for("[data-recording]").await?;
        }
        visit.reload().await?;
        visit.wait_for("[data-recording]").await?;
    }
    let (shown, _) = visit.hand_in("Ana", "drift-bias-and-privacy-ana.json").await?;
    assert_eq!(shown.matches("Recording of SmolLM2 360M").count(), 3);
    Ok(())
}

#[tokio::test]
async fn a_guests_answers_outlast_the_lesson_and_are_never_stored() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.choose_profile("Guest (not saved)").await?;
    visit.press("Lessons").await?;
    visit.press("Copy Teams").await?;
    visit.press("Done").await?;
    visit.press("Start Teams (copy)").await?;
    visit.fill("Your thoughts", "Mine").await?;
    visit.press("Leave the lesson").await?;
    visit.press("Continue Teams (copy)").await?;
    assert_eq!(visit.value("Your thoughts").await?, "Mine");
    assert_eq!(
        visit.database::<usize>("answers", "count()").await? + visit.database::<usize>("lessons", "count()").await?,
        0
    );
    visit.reload().await?;
    visit.wait_for_text("The lesson cannot go on").await?;
    visit.press("Leave the lesson").await
}

#[tokio::test]
async fn neither_the_projector_nor_the_next_student_gets_the_last_ones_answers() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.go("lessons/two-kinds/3").await?;
    visit.press("Join the lesson").await?;
    visit.press("Yes").await?;
    visit.press("Try it").await?;
    let shown = "[data-recording], .choice[aria-pressed=true]";
    for (button, count) in [("Present", "0"), ("Stop presenting", "3")] {
        visit.press(button).await?;
        visit.wait_until(&format!("document.querySelectorAll(arguments[0]).length === {count}"), shown).await?;
    }
    visit.press("Finish").await?;
    visit.fill("Your name", "Bo").await?;
    visit.press("Close").await?;

    visit.go("lessons/two-kinds/3").await?;
    visit.wait_for_text("This browser has answers to this lesson, by Bo.").await?;
    visit.press("Not mine: start afresh").await?;
    visit.wait_for(".choice").await?;
    assert_eq!((visit.texts(shown).await?.len(), visit.database::<usize>("answers", "count()").await?), (0, 0));
    Ok(())
}

#[tokio::test]
async fn a_second_tab_follows_the_step_and_loses_no_run() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.go("lessons/personality/2").await?;
    visit.press("Join the lesson").await?;
    visit.press("Try it").await?;
    visit.wait_for("body:not([data-saving]) [data-recording]").await?;
    let client = &visit.browser.client;
    let (first, address) = (client.window().await?, client.current_url().await?);
    client.switch_to_window(client.new_window(true).await?.handle).await?;
    client.goto(address.as_str()).await?;
    visit.wait_for("[data-recording]").await?;
    visit.press("Next step").await?;
    visit.press("Try it").await?;
    visit.wait_for("[data-instrument] [data-recording]").await?;

    client.switch_to_window(first).await?;
    visit.wait_for("[data-instrument] [data-recording]").await?;
    visit.press("Back").await?;
    visit.wait_for("[data-pane] [data-recording]").await?;
    let (shown, _) = visit.hand_in("Ana", "does-it-have-a-personality-ana.json").await?;
    assert_eq!(shown.matches("Recording of").count(), 3);
    Ok(())
}
