use super::*;

#[tokio::test]
async fn the_first_message_shows_the_contrast() -> Result<()> {
    let visit = Visit::with_model(LARGE).await?;
    assert_eq!(visit.texts("[data-pane][data-state=idle]").await?.len(), 2);
    visit.wait_for("body[data-prefixes=read]").await?;
    visit.press("dinner").await?;
    visit.wait_for("[data-pane=role][data-state=done] + [data-pane=profile][data-state=done]").await?;
    let (role, profile) = (visit.replies("role").await?.remove(0), visit.replies("profile").await?.remove(0));
    assert!(role.contains("Arr") || role.contains("matey"), "{role}");
    assert!(!profile.contains("matey") && profile.to_lowercase().contains("veg"), "{profile}");
    assert!(
        visit.text("[data-pane=profile] .used").await?.contains("I am vegetarian."),
        "{}",
        visit.text("main").await?
    );
    assert_eq!(visit.draft().await?, "");

    visit.press_in("[data-pane=role]", "Prompt").await?;
    visit.wait_for("dialog .prompt .from-character").await?;
    let figures = visit.text("dialog p.muted").await?;
    let numbers: Vec<usize> = figures.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(numbers[0] - numbers[1] < 16, "the character should have been read ahead: {figures}");
    Ok(())
}

#[tokio::test]
async fn a_conversation_can_be_repeated_edited_and_left() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "32").await?;
    visit.set("Temperature", "1").await?;
    visit.send("Invent a name for a ship.").await?;
    let first = visit.replies("role").await?;

    visit.click("[data-show=plain]").await?;
    assert!(visit.text("[data-pane=plain] .note").await?.contains("starts empty"));
    visit.press("Again").await?;
    visit.wait_for_replies().await?;
    assert!(!visit.details().await?.contains("seed 1,"));
    assert_ne!(visit.replies("role").await?, first);
    assert_eq!((visit.replies("role").await?.len(), visit.replies("plain").await?.len()), (1, 1));

    visit.send("A mistake").await?;
    visit.press("Edit").await?;
    assert_eq!(visit.draft().await?, "A mistake");
    visit.send("And one for a horse?").await?;
    let prompt = visit.prompt("role").await?;
    assert!(prompt.contains("for a ship") && prompt.contains("for a horse") && !prompt.contains("mistake"), "{prompt}");

    // The same seed repeats the first reply, although another pane now runs beside it.
    visit.press("New conversation").await?;
    visit.set("Seed", "1").await?;
    visit.send("Invent a name for a ship.").await?;
    assert_eq!(visit.replies("role").await?, first);
    visit.press("Conversations").await?;
    visit.click("dialog li:last-child .link").await?;
    assert_eq!(visit.replies("role").await?.len(), 2);
    Ok(())
}

#[tokio::test]
async fn stop_keeps_what_was_written() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.start_long_reply().await?;
    visit.press("Stop").await?;
    visit.wait_for("[data-pane=profile][data-state=done] .remark").await?;
    assert_eq!(visit.text("[data-pane=profile] .remark").await?, "Stopped.");
    let stopped = visit.replies("profile").await?.remove(0);

    visit.set("Length", "8").await?;
    visit.send("Thank you.").await?;
    assert_eq!(visit.replies("profile").await?[0], stopped);
    assert!(!visit.replies("profile").await?[1].is_empty());
    Ok(())
}
