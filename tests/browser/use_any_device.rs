use super::*;

const VIEWS: [&str; 20] = [
    "compare",
    "characters",
    "characters/mad-hatter",
    "profile",
    "profile/memories",
    "profile/rank",
    "lab/leak",
    "lab/rules",
    "lab/grid",
    "lab/workbench",
    "stage",
    "stage/market",
    "stage/team",
    "stage/panel/edit",
    "lessons",
    "lessons/guide",
    "lessons/answers",
    "lessons/two-kinds/handout",
    "share/damaged",
    "device",
];

#[tokio::test]
async fn every_view_fits_a_phone_and_has_no_serious_finding_in_either_theme() -> Result<()> {
    let axe = std::fs::read_to_string(xtask::shell::root().join("node_modules/axe-core/axe.min.js"))?;
    let visit = Visit::to(site()).await?;
    visit.restore(back_up::BACKUP.as_bytes()).await?;
    visit.wait_for_text("Restored").await?;
    visit.browser.run::<()>(&format!("{axe}; return null"), vec![]).await?;
    let audit = "return new Promise(requestAnimationFrame).then(() => axe.run()).then(({ violations }) => violations
        .filter(({ impact }) => ['serious', 'critical'].includes(impact)).map(({ id, nodes }) => `${id}: ${nodes[0].html}`)
        .concat(document.documentElement.scrollWidth > innerWidth ? ['it scrolls sideways'] : []))";
    let mut findings = Vec::new();
    // The second is a laptop at 200% zoom.
    for (theme, width, height) in [("dark", 360, 740), ("light", 640, 400)] {
        visit.browser.resize(width, height).await?;
        visit
            .browser
            .devtools(
                "Emulation.setEmulatedMedia",
                json!({ "features": [{ "name": "prefers-color-scheme", "value": theme }] }),
            )
            .await?;
        for view in VIEWS {
            let open = "location.hash = arguments[0]; return new Promise(done => addEventListener('hashchange', () => done(null), { once: true }))";
            visit.browser.run::<()>(open, vec![json!(format!("#/{view}"))]).await?;
            findings.extend(
                visit
                    .browser
                    .run::<Vec<String>>(audit, vec![])
                    .await?
                    .iter()
                    .map(|finding| format!("{view}, {theme}: {finding}")),
            );
        }
        if theme == "dark" {
            visit.press("Lessons").await?;
            visit.press("Copy Teams").await?;
            visit.press("Add a step").await?;
            findings.extend(visit.browser.run::<Vec<String>>(audit, vec![]).await?);
            visit.press("Done").await?;
            visit.press("Start Teams").await?;
            visit.wait_for("[data-scenario]").await?;
        }
    }
    assert!(findings.is_empty(), "{findings:#?}");
    Ok(())
}

#[tokio::test]
async fn enter_sends_only_outside_a_composition_and_a_reply_is_announced_once() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.set("Length", "12").await?;
    visit.fill("Message", "こんにちは").await?;
    let script = "window.announced = [];
        const status = document.querySelector('main > [role=status]');
        new MutationObserver(() => announced.push(status.textContent)).observe(status, { subtree: true, childList: true, characterData: true });
        document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', isComposing: true, bubbles: true }))";
    visit.browser.run::<()>(script, vec![]).await?;
    assert_eq!(visit.texts("[data-pane][data-state=idle]").await?.len(), 2);

    visit.field("Message").await?.send_keys("\u{e007}").await?;
    visit.wait_until("announced.some(Boolean)", "").await?;
    visit.wait_for_replies().await?;
    assert_eq!(visit.browser.run::<usize>("return announced.filter(Boolean).length", vec![]).await?, 1);
    Ok(())
}

#[tokio::test]
async fn the_message_box_grows_and_shrinks_with_its_text() -> Result<()> {
    let visit = Visit::to(site()).await?;
    let field = "document.querySelector('.message textarea')";
    visit.fill("Message", &"A long message. ".repeat(20)).await?;
    let shows_all = format!("{field}.scrollHeight <= {field}.clientHeight");
    visit
        .wait_until(
            &format!("{shows_all} && {field}.offsetHeight > 60 && getComputedStyle({field}).fieldSizing !== 'content'"),
            "",
        )
        .await?;
    visit.fill("Message", "Short.").await?;
    visit.wait_until(&format!("{shows_all} && {field}.offsetHeight < 60"), "").await
}

#[tokio::test]
async fn the_main_flow_passes_in_firefox() -> Result<()> {
    let Some(browser) = Browser::start_firefox().await? else {
        twofold_fixtures::skip("Firefox or geckodriver is not installed");
        return Ok(());
    };
    // A plain host, so that Firefox depends on the service worker for its threads.
    let server = Server::start(server::files(&site::folder()), 0).await?;
    let visit = Visit { page: Page::open(browser, &server.url).await?, server };
    assert!(visit.browser.run::<bool>("return crossOriginIsolated", vec![]).await?);
    visit.load(SMALL).await?;
    visit.set("Length", "12").await?;
    visit.send(DINNER).await?;
    let replies = visit.replies("role").await?;
    assert!(!replies[0].is_empty() && visit.text("[data-pane=profile] .used").await?.contains("I am vegetarian."));
    visit.reload().await?;
    visit.wait_for_model().await?;
    assert_eq!(visit.replies("role").await?, replies);
    Ok(())
}
