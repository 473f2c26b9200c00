use super::*;

#[tokio::test]
async fn old_replies_keep_their_speaker_and_stay_out_of_the_new_prompt() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "24").await?;
    visit.send(DINNER).await?;
    visit.press("Bolt").await?;
    visit.wait_for_text("Bolt speaks from here on").await?;
    visit.send("Who are you?").await?;
    assert_eq!(visit.texts("[data-pane=role] .speaker").await?, ["🏴‍☠️ Captain Brine", "🤖 Bolt"]);
    let prompt = visit.prompt("role").await?;
    assert!(prompt.contains("You are Bolt.") && !prompt.contains("Brine") && !prompt.contains(DINNER), "{prompt}");
    Ok(())
}

#[tokio::test]
async fn a_character_written_before_any_model_loads_is_sent_as_typed() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.press("Characters").await?;
    visit.press("New character").await?;
    visit.press("Save and talk").await?;
    visit.wait_for_text("Give the character a name.").await?;
    visit.fill("Name", "Echo").await?;
    visit.press("Raw system prompt, sent as typed").await?;
    visit.fill("System prompt", "Answer in French.").await?;
    visit.press("Save and talk").await?;

    visit.reload().await?;
    visit.load(SMALL).await?;
    visit.set("Length", "8").await?;
    visit.send("Hello").await?;
    let expected =
        "<|im_start|>system\nAnswer in French.<|im_end|>\n<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant";
    assert_eq!(visit.prompt("role").await?, expected);
    Ok(())
}

#[tokio::test]
async fn a_reopened_conversation_brings_its_character_and_escape_stops_from_anywhere() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.start_long_reply().await?;
    visit.find(".scroller").await?.send_keys("\u{e00c}").await?;
    visit.wait_for_text("Stopped.").await?;
    visit.press("New conversation").await?;
    visit.press("Bolt").await?;
    visit.press("Conversations").await?;
    visit.press(LONG_STORY).await?;
    visit.wait_for(".sent").await?;
    assert_eq!(visit.text("[data-pane=role] option:checked").await?, "Captain Brine");
    Ok(())
}
