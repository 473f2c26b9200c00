use super::*;

#[tokio::test]
async fn two_versions_and_fifteen_messages_go_to_a_report_and_only_what_changed_runs_again() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "12").await?;
    visit.go("characters/new").await?;
    visit.fill("Name", "Ada").await?;
    for description in ["You are a calm librarian.", "You are a loud librarian."] {
        visit.fill("Description", description).await?;
        visit.press("Save").await?;
        visit.press("Edit Ada").await?;
    }
    visit.press("Earlier versions (1)").await?;
    assert_eq!(visit.texts(".changes :is(del, ins)").await?, ["calm", "loud"]);

    visit.go("lab/workbench").await?;
    let rows = (1..=15)
        .map(|number| format!("Question {number}?;{};x\r\n", if number <= 10 { "regex: ." } else { "zebra crossing" }));
    visit
        .pick("tests.csv", format!("\u{feff}Message;Expected;Owner\r\n{}", rows.collect::<String>()).as_bytes())
        .await?;
    visit.wait_for_text("These columns are not understood, and are left out: “Owner”").await?;
    assert_eq!(visit.value("Checks for every row").await?, "");
    visit.fill("Prompt 2", "").await?;
    for number in 1..=2 {
        visit.field(&format!("Character {number}")).await?.select_by_label("Ada").await?;
    }
    visit.field("Version 1").await?.select_by_index(1).await?;
    visit.wait_for_text("30 of 30 replies are to be written").await?;
    visit.press("Run").await?;
    visit.wait_for("[data-instrument=workbench][data-state=done]").await?;
    assert_eq!(visit.texts("[data-score]").await?, ["10 of 15 pass"; 2]);
    assert_eq!(visit.texts(".matrix :is(del, ins)").await?, ["calm", "loud"]);

    visit.find("[data-cell='[10, 1, 0]']").await?.send_keys("p").await?;
    visit.wait_for("[data-cell='[11, 1, 0]']:focus").await?;
    visit.reload().await?;
    visit.press("Only rows where the columns disagree").await?;
    assert_eq!(visit.texts(".matrix tbody th").await?, ["Question 11?"]);
    visit.wait_for_text("Too early to tell. Against “Ada v1”, “Ada” wins 1, loses 0 and ties 14").await?;
    visit.press("Export the report").await?;
    let report = String::from_utf8(visit.download("twofold-workbench.html").await?)?;
    assert!(report.contains("Ada: 11 of 15 pass") && !report.contains("<script"));
    assert_eq!(
        ["You are a calm librarian.", "You are a loud librarian."].map(|prompt| report.matches(prompt).count()),
        [16, 15]
    );

    visit.fill("Prompt 2", "Shout.").await?;
    visit.wait_for_text("15 of 30 replies are to be written").await?;
    assert_eq!(visit.texts("[data-changed]").await?.len(), 1);
    visit.press("Share the set-up").await?;
    visit.press("Save as a file").await?;
    let file = visit.browser.folder().join("set-up.json");
    std::fs::write(&file, visit.download("twofold-workbench.json").await?)?;
    let link = visit.value("Link").await?;
    visit.press("Close").await?;
    visit.press("Run").await?;
    visit.field("Compare with").await?.select_by_index(1).await?;
    visit.wait_for("[data-state=done] thead th:nth-child(5)").await?;

    let other = Visit::to(site()).await?;
    other.go(link.split_once("#/").unwrap().1).await?;
    other.press("Open in the workbench").await?;
    assert_eq!([other.value("Prompt 2").await?, other.value("Checks 15").await?], ["Shout.", "zebra crossing"]);

    let mut grid = std::process::Command::new(xtask::shell::target().join("debug/twofold"));
    grid.env("TWOFOLD_MODELS", site::models_folder())
        .args(["grid", "--json", "--model", SMALL, "--min-rate", "0.7"])
        .arg(file);
    let output = grid.output()?;
    let printed: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    assert_eq!(printed["columns"][0], json!({ "name": "Ada v1", "passed": 10, "total": 15, "unchecked": 0 }));
    assert!(
        output.status.code() == Some(1) && String::from_utf8(output.stderr)?.contains("Ada v1 is below --min-rate")
    );
    Ok(())
}
