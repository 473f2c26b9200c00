use super::*;

/// Keeps hold of the page's workers, so that a test can send one a message that makes it throw.
pub const WATCH_WORKERS: &str =
    "window.Worker = class extends Worker { constructor(...all) { super(...all); window.worker = this; } }";

#[tokio::test]
async fn a_crash_in_mid_reply_is_shown_and_the_conversation_goes_on() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.before_each_load(WATCH_WORKERS).await?;
    visit.reload().await?;
    visit.load(SMALL).await?;
    visit.set("Length", "16").await?;
    visit.send(DINNER).await?;
    let before = visit.replies("profile").await?.remove(0);

    visit.start_long_reply().await?;
    visit.browser.run::<()>("worker.postMessage(['not a command'])", vec![]).await?;
    visit.wait_for("[data-pane=profile][data-state=failed]").await?;
    assert!(visit.text(".notice").await?.contains("crashed"));

    visit.wait_for_model().await?;
    visit.set("Length", "16").await?;
    visit.press("Again").await?;
    visit.wait_for("[data-pane=profile][data-state=done]").await?;
    assert_eq!(visit.replies("profile").await?[0], before);
    assert!(visit.prompt("profile").await?.contains(DINNER));
    Ok(())
}
