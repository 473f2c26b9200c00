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
