use super::*;

const TURNS: &str = ".turn-taken code";

async fn open(visit: &Visit, scenario: &str) -> Result<()> {
    visit.go(&format!("stage/{scenario}")).await?;
    visit.wait_for(&format!("[data-scenario={scenario}] .board")).await
}

#[tokio::test]
async fn a_shopper_is_taken_over_handed_back_and_compared_with_one_who_knows_you() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    open(&visit, "shop").await?;
    visit.fill("Task", "Buy me a frozen pizza.").await?;
    visit.press("Step").await?;
    visit.wait_for("[data-state=idle] .last-step .shares li").await?;
    assert!(visit.text(".last-step .credits").await?.contains("kept 4 of 40"));
    visit.wait_until("document.querySelector('.shares progress').value > 0", "").await?;
    visit.press("Take over").await?;
    visit.reload().await?;
    visit.click(".as-cards button").await?;
    visit.press("Hand back").await?;
    visit.wait_for_model().await?;
    visit.press("Play").await?;
    visit.wait_for("[data-state=done] [data-outcome]").await?;
    assert!(visit.texts(TURNS).await?[1].starts_with("open["));

    visit.press("New run").await?;
    visit.press("Side by side: plain, in character, and with the facts of Mia (example)").await?;
    visit.press("Play").await?;
    visit.wait_for("[data-state=done] [data-lane=profile] [data-outcome]").await?;
    let knows: Vec<_> =
        visit.texts("[data-lane]").await?.iter().map(|lane| lane.contains("I am vegetarian.")).collect();
    assert_eq!(knows, [false, false, true]);
    Ok(())
}

#[tokio::test]
async fn a_site_and_a_diary_of_ones_own_are_played_by_hand_with_no_model() -> Result<()> {
    let visit = Visit::to(site()).await?;
    open(&visit, "website").await?;
    visit.press("Play by hand").await?;
    visit.click(".as-cards button").await?;
    visit.click(".as-cards button").await?;
    visit.fill("Book title", "<b>Emma</b>").await?;
    visit.press("Enter").await?;
    visit.wait_for_text("“Book title” holds “<b>Emma</b>”.").await?;
    visit.press("Hilltop").await?;
    visit.press("Reserve").await?;
    visit.wait_for("[data-state=done] [data-outcome=failure]").await?;
    visit.press("New run").await?;
    visit.wait_for("[data-state=idle] .assignment").await?;

    open(&visit, "diary").await?;
    visit.pick("mine.csv", b"date,steps\n01/02/2026,5\n").await?;
    visit.wait_for_text("mine.csv was not opened. Its dates could have the day or the month first.").await?;
    visit.pick("mine.csv", b"Date;Steps\r\n13.02.2026;1.000\r\n14.02.2026;4.321\r\n").await?;
    visit.wait_for_text("2 days").await?;
    for button in ["Play by hand", "steps", "all days", "total"] {
        visit.press_in(".board", button).await?;
    }
    visit.wait_for_text("The total over the whole diary is 5321 steps").await?;
    visit.wait_for(".board .chart svg").await?;
    visit.press("Share").await?;
    visit.press("Export the scenario").await?;
    assert!(!String::from_utf8(visit.download("health-diary.json").await?)?.contains("4321"));
    Ok(())
}
