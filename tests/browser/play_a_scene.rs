use super::*;

const WORLD: &str =
    r#"{"entries": {"0": {"key": ["harbour"], "content": "The harbour froze in the winter of the comet."}}}"#;
const PERSONAS: &str =
    r#"{"personas": {"a.png": "Wren"}, "persona_descriptions": {"a.png": {"description": "A shy courier."}}}"#;

#[tokio::test]
async fn two_characters_share_a_scene_with_a_role_a_note_and_a_lorebook() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "16").await?;
    visit.go("characters").await?;
    visit.pick("Frost.json", WORLD.as_bytes()).await?;
    visit.wait_for_text("Imported the lorebook Frost").await?;
    assert!(visit.texts("[aria-label='Talk to Frost']").await?.is_empty());

    visit.go("compare").await?;
    visit.press("Scene").await?;
    visit.pick("personas.json", PERSONAS.as_bytes()).await?;
    visit.wait_for_text("Your name in the story").await?;
    visit.field("Add to the cast").await?.select_by_label("Bolt").await?;
    visit.fill("Author's note", "It is night.").await?;
    visit.press("Frost").await?;
    visit.press("Close").await?;
    visit.reload().await?;
    visit.wait_for_model().await?;

    visit.send("Bolt, how far is the harbour?").await?;
    let prompt = visit.prompt("role").await?;
    for part in ["You are Bolt.", "Wren: A shy courier.", "It is night.", "The harbour froze"] {
        assert!(prompt.contains(part), "{part} is not in {prompt}");
    }
    visit.press("Send").await?;
    visit.wait_for("[data-pane=role] .reply ~ .reply").await?;
    visit.wait_for_replies().await?;
    visit.press_in("[data-pane=role] .reply:last-of-type", "Again").await?;
    visit.wait_for_text("2 of 2").await?;
    assert_eq!(visit.texts("[data-pane=role] .speaker").await?, ["🤖 Bolt", "🏴‍☠️ Captain Brine"]);
    assert_eq!(visit.replies("profile").await?.len(), 1, "a pane with no character waits for a message");

    visit.go("characters").await?;
    visit.press("Delete Frost").await?;
    visit.go("compare").await?;
    visit.send("Brine, and the harbour?").await?;
    let prompt = visit.prompt("role").await?;
    assert!(
        prompt.contains("Bolt")
            && !prompt.contains("You are Bolt.")
            && !prompt.contains("The harbour froze in the winter of the comet.")
    );
    Ok(())
}

#[tokio::test]
async fn leo_answers_beside_mia_and_keeps_his_own_replies() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "12").await?;
    visit.press("Add a pane").await?;
    visit.send(DINNER).await?;
    visit.wait_for("[data-seat='1'][data-state=done]").await?;
    let (mia, leo) = (visit.texts("[data-pane=profile] .fact").await?, visit.texts("[data-seat] .fact").await?);
    assert!(!leo.is_empty() && leo.iter().all(|fact| !mia.contains(fact)), "{leo:?} beside {mia:?}");

    let preset = visit.replies("profile").await?;
    visit.press_in("[data-seat]", "Rewrite").await?;
    visit.fill("Reply", "Toast.").await?;
    visit.press("Save and branch").await?;
    visit.reload().await?;
    visit.wait_for("[data-seat] [data-reply]").await?;
    assert_eq!(visit.texts("[data-seat] [data-reply]").await?, ["Toast."]);
    assert_eq!(visit.replies("profile").await?, preset);

    visit.press("Remove added pane 1").await?;
    visit.wait_for(".panes[data-count='2']").await
}
