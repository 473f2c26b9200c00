use super::*;

fn device_with(gibibytes: u8) -> String {
    format!("Object.defineProperty(navigator, 'deviceMemory', {{ value: {gibibytes} }})")
}

#[tokio::test]
async fn the_recommendation_follows_the_devices_memory_and_the_large_model_needs_a_site_that_has_it() -> Result<()> {
    let page = std::fs::read_to_string(site::folder().join("index.html"))?;
    let with_large =
        page.replace(r#"name="models-on-request" content=""#, r#"name="models-on-request" content="smollm2-1.7b "#);
    let routes = server::files(&site::folder()).route("/", axum::routing::get(axum::response::Html(with_large)));
    let visit = Visit::to(server::isolated(routes)).await?;
    assert!(visit.text("[data-load=smollm2-360m]").await?.contains("Recommended"));
    visit.wait_for("[data-load='smollm2-1.7b']").await?;

    let visit = Visit::to(site()).await?;
    visit.before_each_load(&device_with(1)).await?;
    visit.reload().await?;
    visit.wait_for("[data-load=smollm2-135m].primary").await?;
    visit.load(SMALL).await?;
    visit.press("Device").await?;
    visit.wait_for_text("Would write about").await?;
    assert!(visit.text("[data-listed=smollm2-135m]").await?.contains("Recommended here"));
    assert!(visit.text("[data-listed=smollm2-360m]").await?.contains("a lot for this device"));
    assert_eq!(visit.texts("[data-listed]").await?.len(), 2);
    Ok(())
}

#[tokio::test]
async fn a_device_that_refuses_more_memory_gets_a_shorter_context_and_no_crash() -> Result<()> {
    // With the first request, all but 45 MB of what the memory could grow to is taken away.
    let stingy = "let memory;
        const Memory = WebAssembly.Memory;
        WebAssembly.Memory = function (options) { return memory = new Memory({ ...options, maximum: 49152 }); };
        Object.defineProperty(navigator, 'hardwareConcurrency', { value: 2 });
        addEventListener('message', ({ data }) => {
            if (!memory || !data[0].startsWith('{\"submit')) return;
            memory.grow(49152 - 690 - memory.buffer.byteLength / 65536);
            memory = undefined;
        });";
    let visit = Visit::to(site_with_worker_prelude(stingy)?).await?;
    visit.load(SMALL).await?;
    visit.set("Length", "4").await?;
    visit.set("Context", "4096").await?;
    visit.fill("Message", &"1 ".repeat(1500)).await?;
    visit.press("Send").await?;
    visit.wait_for_text("This device ran out of memory, so the model now reads at most").await?;
    visit.wait_for_replies().await?;
    visit.press("New conversation").await?;
    visit.send(DINNER).await?;
    let text = visit.text("body").await?;
    assert!(visit.texts("[data-state=done]").await?.len() == 2 && !text.contains("crashed"), "{text}");
    Ok(())
}
