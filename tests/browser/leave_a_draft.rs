use super::*;

const WOULD_ASK: &str = "const event = new Event('beforeunload', { cancelable: true }); \
    dispatchEvent(event); return event.defaultPrevented";

#[tokio::test]
async fn a_draft_waits_while_another_view_shows() -> Result<()> {
    let visit = Visit::to(site()).await?;
    for (view, start, label) in [("Characters", "New character", "Name"), ("Stage", "New scenario", "Title")] {
        visit.press_in(".masthead", view).await?;
        visit.press(start).await?;
        let blank = visit.value(label).await?;
        assert!(!visit.browser.run::<bool>(WOULD_ASK, vec![]).await?);
        visit.fill(label, "Half done").await?;
        visit.press_in(".masthead", "Lab").await?;
        assert!(visit.browser.run::<bool>(WOULD_ASK, vec![]).await?);
        visit.press("Go back to it").await?;
        assert_eq!(visit.value(label).await?, "Half done");

        visit.press("Cancel").await?;
        visit.press(start).await?;
        assert_eq!(visit.value(label).await?, blank);
    }
    Ok(())
}

#[tokio::test]
async fn a_draft_that_holds_facts_does_not_reach_the_next_profile() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.add_fact("I keep bees.").await?;
    visit.press("Characters").await?;
    visit.press("Make one from Mia (example)").await?;
    visit.fill("Name", "Twin").await?;
    visit.press_in(".masthead", "Profile").await?;
    visit.wait_for_text("Your draft of a character is not saved yet.").await?;
    visit.choose_profile("Leo (example)").await?;
    visit.press("Characters").await?;
    visit.press("Make one from Leo (example)").await?;
    assert_eq!(visit.value("Name").await?, "Leo");
    assert!(!visit.value("Description").await?.contains("bees"));
    Ok(())
}
