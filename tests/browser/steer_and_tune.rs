use twofold_core::card;
use twofold_core::domain::way::Way;
use twofold_core::formats::add_on_file;

use super::*;

const WAY: &str = "Way of making the character";

impl Visit {
    async fn open_in(&self, way: Way, name: &str, bytes: &[u8]) -> Result<()> {
        let file = self.browser.folder().join(name);
        std::fs::write(&file, bytes)?;
        let picker = self.find(&format!("[data-way={}] input[type=file]", way.id())).await?;
        Ok(picker.send_keys(&file.to_string_lossy()).await?)
    }
}

#[tokio::test]
async fn the_pirate_answers_in_three_ways_with_each_ones_cost_and_reading() -> Result<()> {
    let visit = Visit::with_model(LARGE).await?;
    visit.set("Length", "24").await?;
    visit.press("Steer").await?;
    visit.press("Show how far each reply is in character").await?;
    visit.press("Compare Captain Brine in three ways").await?;
    visit.send(DINNER).await?;
    visit.wait_until("document.querySelectorAll('[data-reading]').length === 3", "").await?;
    let script = "return [...document.querySelectorAll('[data-reading]')].map(own => Number(own.dataset.reading))";
    let (readings, replies): (Vec<f64>, _) =
        (visit.browser.run(script, vec![]).await?, visit.texts("[data-reply]").await?);
    assert!(readings.iter().all(|&reading| reading > 0.4), "{readings:?} {replies:?}");
    let costs = visit.texts("p.making").await?;
    let tokens: Vec<usize> = costs.iter().filter_map(|cost| cost.split(' ').nth(2)?.parse().ok()).collect();
    assert!(tokens[0] > 3 * tokens[1] && tokens[1] > tokens[2] && costs[2].contains("first word after"), "{costs:?}");

    visit.press_in("[data-seat='3']", "Prompt").await?;
    visit.wait_for("dialog .prompt").await?;
    assert!(!visit.text("dialog .prompt").await?.contains("pirate"));
    visit.press("Close").await?;
    // A new worker has to be given the adapter again.
    visit.reload().await?;
    visit.wait_for_model().await?;
    visit.press_in("[data-seat='3']", "Lens").await?;
    visit.wait_for("[data-seat='3'] button.word[data-character='3']").await
}

#[tokio::test]
async fn a_slider_acts_in_mid_conversation_and_a_vector_is_made_kept_and_exported() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "12").await?;
    visit.send("Hello!").await?;
    visit.press("Steer").await?;
    visit.press("Steer only the panes with a character").await?;
    visit.fill("Extraversion", "-1").await?;
    visit.send(DINNER).await?;
    assert_eq!(visit.texts(".pane .making").await?, ["Steered: Extraversion -1"]);
    visit.press("Set to zero").await?;

    visit.press("Compare Captain Brine in three ways").await?;
    visit.send(DINNER).await?;
    assert!(visit.text("[data-seat='3'] .problem").await?.contains("made for SmolLM2 360M"));
    assert_eq!(visit.texts("[data-seat='1'][data-state=done]").await?.len(), 1);

    visit.go("characters/bolt").await?;
    visit.press("Vector and adapter").await?;
    let trained = |name| twofold_fixtures::trained(&format!("trained/{name}.gguf"));
    visit.open_in(Way::Adapter, "other.gguf", &trained("smollm2-360m-captain-brine-adapter")).await?;
    visit.wait_for_text("it was made for SmolLM2 360M, and this is SmolLM2 135M").await?;
    visit.press("Make a vector").await?;
    visit.press("Export the vector").await?;
    let vector = visit.download("bolt.vector.gguf").await?;
    visit.fill("Name", "Volt").await?;
    visit.press("Save and talk").await?;

    visit.reload().await?;
    visit.wait_for_model().await?;
    visit.press("Steer").await?;
    visit.press("Compare Volt in three ways").await?;
    visit.wait_for_text("Volt has no adapter").await?;
    visit.field(WAY).await?.select_by_label(Way::Prompt.title()).await?;
    visit.send("Who are you?").await?;
    assert_eq!(visit.texts("[data-seat][data-state=done]").await?.len(), 3);

    visit.press("Characters").await?;
    visit.press("Export Volt").await?;
    visit.press("CHARX").await?;
    let card = card::read(&visit.download("volt.charx").await?, "")?;
    let name = card.character.carried(Way::Vector).map(|carried| carried.name).unwrap_or_default();
    assert_eq!(add_on_file::find(&card.files, &name), Some(&vector[..]));
    Ok(())
}
