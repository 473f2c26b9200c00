use super::*;

#[tokio::test]
async fn what_does_not_fit_is_refused_dropped_or_failed_and_says_so() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "16").await?;
    visit.set("Context", "256").await?;

    let long = "word ".repeat(400);
    visit.send(&long).await?;
    assert!(visit.text(".composer [role=alert]").await?.contains("The limit is 2"));
    assert_eq!((visit.draft().await?, visit.replies("role").await?.len()), (long, 0));

    for turn in 0..5 {
        visit.send(&format!("This is message number {turn}. Please tell me something.")).await?;
    }
    assert!(visit.text("[data-pane=role] .note").await?.contains("dropped"));
    let prompt = visit.prompt("role").await?;
    assert!(prompt.contains("You are Captain Brine.") && !prompt.contains("number 0"), "{prompt}");

    visit.set("Context", "128").await?;
    visit.send("Hello").await?;
    visit.wait_for("[data-pane=role][data-state=failed] + [data-pane=profile][data-state=done]").await?;
    assert!(visit.text("[data-pane=role] [role=alert]").await?.contains("tokens over the context of 128"));
    Ok(())
}
