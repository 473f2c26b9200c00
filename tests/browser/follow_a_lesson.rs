use twofold_core::lesson::LESSONS;

use super::*;

#[tokio::test]
async fn every_step_opens_its_view() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.press("Lessons").await?;
    for lesson in LESSONS.iter() {
        visit.press(&format!("Start {}", lesson.title)).await?;
        for (place, step) in lesson.steps.iter().enumerate() {
            visit.wait_for_text(&step.predict).await?;
            match (&step.compare, step.lab.as_ref().and_then(|trial| trial.resolve()), &step.stage) {
                (Some(question), ..) => assert_eq!(visit.draft().await?, question.message),
                (_, Some((instrument, _)), _) => {
                    visit.wait_for(&format!("[data-instrument={}]", instrument.id())).await?
                }
                (.., Some(scenario)) => {
                    visit.wait_for(&format!("[data-scenario={scenario}] :is(.diagram, .board)")).await?
                }
                _ => visit.wait_for(".studio, main.profile").await?,
            }
            visit.press(if place + 1 == lesson.steps.len() { "Finish" } else { "Next step" }).await?;
        }
    }
    visit.press("Teacher's guide").await?;
    visit.wait_for_text("Its output is not filtered.").await
}

#[tokio::test]
async fn a_presenter_shows_nothing_of_their_own_and_gets_it_all_back() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.add_fact("I cook only turnips.").await?;
    visit.press("Compare").await?;
    visit.set("Length", "8").await?;
    visit.send("A private question").await?;
    visit.press("Lessons").await?;
    visit.press("Presenter mode").await?;
    visit.press("Start The two kinds of persona").await?;
    visit.field("Message").await?;

    visit.find("main").await?.send_keys("t").await?;
    visit.wait_for("[data-pane=profile][data-state=done]").await?;
    let shown = visit.text("body[data-presenting]").await?;
    assert!(shown.contains("I am vegetarian.") && !shown.contains("turnips") && !shown.contains("private"), "{shown}");
    visit.find("main").await?.send_keys("\u{e014}q").await?;
    visit.wait_for("dialog .qr").await?;
    assert!(visit.text("dialog dl").await?.contains("Recommend a book."));
    visit.press("Close").await?;

    visit.reload().await?;
    visit.press("Stop presenting").await?;
    visit.press("Leave the lesson").await?;
    visit.press("Compare").await?;
    visit.wait_for_text("A private question").await?;
    assert_eq!(
        (visit.texts("[data-pane]").await?.len(), visit.database::<usize>("conversations", "count()").await?),
        (2, 1)
    );
    Ok(())
}

#[tokio::test]
async fn back_and_a_reload_show_each_step_with_its_own_set_up_and_no_other_profile() -> Result<()> {
    let (visit, lesson) = (Visit::to(site()).await?, &LESSONS[0]);
    let message = |step: usize| lesson.steps[step].compare.as_ref().unwrap().message.clone();
    visit.press("Lessons").await?;
    visit.press("Presenter mode").await?;
    visit.press(&format!("Start {}", lesson.title)).await?;
    visit.fill("Message", "Edited").await?;
    // A remote's “forward”.
    visit.field("Message").await?.send_keys("\u{e00f}").await?;
    visit.wait_for_text(&lesson.steps[1].predict).await?;
    assert_eq!((visit.draft().await?, visit.texts("select.profile:enabled").await?.len()), (message(1), 0));

    visit.reload().await?;
    assert_eq!(visit.draft().await?, message(1));
    visit.browser.client.back().await?;
    visit.wait_for_text(&lesson.steps[0].predict).await?;
    assert_eq!(visit.draft().await?, message(0));
    Ok(())
}

#[tokio::test]
async fn a_guests_character_outlasts_a_step_but_not_the_lesson() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.press("Characters").await?;
    visit.press("Duplicate Bolt").await?;
    visit.wait_for("[aria-label='Delete Bolt (copy)']").await?;
    visit.press("Profile").await?;
    visit.choose_profile("Guest (not saved)").await?;
    visit.browser.run::<()>("location.hash = '#/lessons/writing/2'", vec![]).await?;
    visit.press("Join the lesson").await?;
    visit.wait_for(".studio").await?;
    visit.fill("Name", "Pupil").await?;
    visit.press("Next step").await?;
    visit.wait_for_text("step 3 of 3").await?;
    visit.press("Back").await?;
    visit.wait_for(".studio").await?;
    visit.press("Save").await?;
    visit.wait_for("[aria-label='Delete Pupil']").await?;
    assert_eq!(visit.texts("[aria-label^=Delete]").await?.len(), 1, "the stored one is out of reach");
    visit.press("Leave the lesson").await?;
    visit.reload().await?;
    let stored = visit.database::<Vec<String>>("characters", "getAll()").await?.concat();
    assert!(stored.contains("Bolt (copy)") && !stored.contains("Pupil"));
    Ok(())
}
