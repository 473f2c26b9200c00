use super::*;

impl Visit {
    /// Two clicks at the place of the first match, as a mouse makes them.
    async fn double_click(&self, selector: &str) -> Result<()> {
        let script =
            "arguments[0].scrollIntoView({ block: 'center' }); const box = arguments[0].getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2]";
        let [x, y]: [f64; 2] = self.browser.run(script, vec![json!(self.find(selector).await?)]).await?;
        for (count, kind) in [1, 2].into_iter().flat_map(|count| [(count, "mousePressed"), (count, "mouseReleased")]) {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": count });
            self.browser.devtools("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_double_click_deletes_one_and_every_deletion_is_undone_in_turn() -> Result<()> {
    let visit = Visit::to(site()).await?;
    let facts = visit.facts().await?;
    visit.double_click(".entry button").await?;
    assert_eq!(visit.facts().await?, facts[1..]);
    visit.press("Delete").await?;
    assert_ne!(visit.browser.run::<String>("return document.activeElement.tagName", vec![]).await?, "BODY");
    visit.press("Lab").await?;
    visit.fill("Added words 1", "Mine").await?;
    visit.press("Back to the example").await?;
    visit.press("Compare").await?;
    visit.press("Settings").await?;
    visit.fill("Seed", "5").await?;
    visit.fill("Length", "0").await?;
    visit.press("Reset").await?;
    assert_eq!((visit.texts(".problem").await?.len(), visit.value("Seed").await?), (0, "1".into()));
    visit.facts().await?;
    visit.press("Reset example").await?;
    visit.press("Delete it all").await?;
    assert_eq!(visit.facts().await?, facts);

    for _ in 0..5 {
        visit.press("Undo").await?;
    }
    visit.reload().await?;
    assert_eq!(visit.facts().await?, facts);
    assert!(visit.database::<Vec<String>>("experiments", "getAll()").await?.concat().contains("Mine"));
    visit.press("Compare").await?;
    visit.press("Settings").await?;
    assert_eq!(visit.value("Seed").await?, "5");
    Ok(())
}

#[tokio::test]
async fn erasing_shows_what_will_go_and_spares_what_is_unticked() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "2").await?;
    visit.choose_profile("Guest (not saved)").await?;
    visit.add_fact("I have a dog.").await?;
    visit.press("Compare").await?;
    for message in ["How do I cook a hot dog?", "I ate a corn dog.", "My dog barks a lot."] {
        visit.send(message).await?;
    }
    visit.facts().await?;
    visit.press("Delete").await?;
    visit.wait_for("dialog").await?;
    assert_eq!(visit.texts("dialog .check").await?, ["“I ate a corn dog.”", "“My dog barks a lot.”"]);
    visit.press("“I ate a corn dog.”").await?;
    visit.press("Erase them").await?;
    visit.press("Compare").await?;
    visit.wait_for(".sent").await?;
    assert_eq!(visit.texts("[data-pane=role] .sent p").await?, ["How do I cook a hot dog?", "I ate a corn dog."]);

    visit.press("Undo").await?;
    visit.wait_for_text("My dog barks a lot.").await?;
    assert_eq!(visit.facts().await?, ["I have a dog."]);
    Ok(())
}

#[tokio::test]
async fn a_fact_that_is_replaced_without_asking_is_shown_and_can_be_had_back_later() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.facts().await?;
    visit.press("Save suggested facts without asking").await?;
    visit.press("Compare").await?;
    visit.set("Length", "2").await?;
    visit.send("I live in Paris now.").await?;
    visit.wait_for_text("Saved: I live in Paris now. It replaces “I live in London.”").await?;
    visit.send("Explain how rain forms.").await?;
    visit.press_in(".undo", "Undo").await?;
    assert!(visit.facts().await?.contains(&"I live in London.".into()));
    Ok(())
}

#[tokio::test]
async fn what_is_edited_away_or_deleted_is_no_longer_offered_or_shared() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "2").await?;
    visit.send("I have diabetes. Suggest a snack.").await?;
    visit.press("Share").await?;
    assert_eq!(visit.value("Message in the link").await?, "");
    visit.press("Close").await?;
    visit.wait_for(".suggestion").await?;
    visit.press("Edit").await?;
    visit.send("Suggest a snack.").await?;
    assert_eq!(visit.texts(".suggestion").await?, [""; 0]);
    visit.press("Share").await?;
    visit.press("Markdown").await?;
    assert!(!String::from_utf8(visit.download("suggest-a-snack.md").await?)?.contains("diabetes"));
    visit.press("Close").await?;

    visit.send("I have asthma.").await?;
    visit.wait_for(".suggestion").await?;
    visit.press("Conversations").await?;
    visit.press("Delete").await?;
    visit.press("Delete the conversation").await?;
    assert!(!visit.database::<Vec<String>>("profiles", "getAll()").await?.concat().contains("asthma"));
    Ok(())
}

#[tokio::test]
async fn a_deleted_character_leaves_its_role_free_and_comes_back_with_it() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.drop_files(&[("own.json", br#"{"name":"Homemade","description":"Shy."}"#)]).await?;
    visit.press("Edit Homemade").await?;
    visit.field("Name").await?;
    let address = visit.browser.client.current_url().await?;
    visit.press("Stage").await?;
    visit.press("New scenario").await?;
    visit.field("Character").await?.select_by_label("Homemade").await?;
    visit.press("Save and open").await?;
    visit.press("Characters").await?;
    visit.press("Delete Homemade").await?;
    visit.wait_for_text("It was cast in “My scenario”").await?;
    visit.browser.client.goto(address.as_str()).await?;
    visit.wait_for_text("There is no such character here").await?;

    visit.press_in(".masthead", "Stage").await?;
    visit.press("My scenario").await?;
    assert_eq!(visit.value("First").await?, "");
    visit.fill("Task", "Say hello.").await?;
    visit.press("Step").await?;
    visit.wait_for("[role=log] .line").await?;
    visit.press("Undo").await?;
    visit
        .wait_until("document.querySelector(arguments[0])?.selectedOptions[0].text === 'Homemade'", ".part select")
        .await
}

#[tokio::test]
async fn an_open_view_follows_an_undo_which_the_keyboard_can_ask_for() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.press("Characters").await?;
    visit.press("Duplicate Bolt").await?;
    visit.press("Edit Bolt (copy)").await?;
    visit.wait_for(".studio").await?;
    visit.press("Characters").await?;
    visit.press("Delete Bolt (copy)").await?;
    visit.browser.client.back().await?;
    visit.wait_for_text("There is no such character here").await?;
    let keys = json!({ "type": "keyDown", "key": "z", "modifiers": 2 });
    visit.browser.devtools("Input.dispatchKeyEvent", keys).await?;
    visit.wait_for_text("Edit Bolt (copy)").await?;

    visit.press("Characters").await?;
    visit.press("Delete Bolt (copy)").await?;
    visit.press("Lab").await?;
    visit.press("Undo").await?;
    visit.wait_until("document.querySelector('main select').innerText.includes(arguments[0])", "Bolt (copy)").await
}
