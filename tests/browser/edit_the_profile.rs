use super::*;

#[tokio::test]
async fn a_fact_reaches_only_the_profile_panes_and_only_while_it_exists() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "16").await?;
    visit.click("[data-show=plain]").await?;
    visit.click("[data-show=both]").await?;
    visit.press("Profile").await?;
    visit.press("New profile").await?;
    visit.fill("Name", "Ana").await?;
    for fact in ["I own a tortoise.", "I play the oboe."] {
        visit.add_fact(fact).await?;
    }

    visit.press("Compare").await?;
    visit.send("How can I get better at my instrument?").await?;
    for (pane, has_fact) in [("plain", false), ("role", false), ("profile", true), ("both", true)] {
        let prompt = visit.prompt(pane).await?;
        assert_eq!((prompt.contains("oboe"), prompt.contains("tortoise")), (has_fact, false), "{pane}: {prompt}");
    }

    visit.press("Profile").await?;
    visit.fill("Fact", "I play the harp.").await?;
    visit.press("Compare").await?;
    visit.send("What should I practise on my instrument?").await?;
    let prompt = visit.prompt("profile").await?;
    assert!(prompt.contains("I play the harp.") && !prompt.contains("oboe"), "{prompt}");
    Ok(())
}

#[tokio::test]
async fn a_new_profile_is_drawn_as_itself_and_an_edit_keeps_its_row() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.facts().await?;
    visit.press("New profile").await?;
    visit.wait_for_text("Delete profile").await?;
    assert!(!visit.text("main").await?.contains("This is an example"));
    for fact in ["I row.", "i ROW"] {
        visit.add_fact(fact).await?;
    }
    visit.wait_for_text("The profile has “I row.” already.").await?;

    visit.field("Fact").await?.send_keys(" Daily.").await?;
    visit.press("Pinned").await?;
    let stored = visit.database::<Vec<String>>("profiles", "getAll()").await?.concat();
    assert!(stored.contains("I row. Daily.") && stored.contains(r#""is_pinned":true"#), "{stored}");
    Ok(())
}
