use super::*;

const STORES: [&str; 10] = [
    "characters",
    "assets",
    "experiments",
    "scenarios",
    "runs",
    "profiles",
    "conversations",
    "preferences",
    "models",
    "blobs",
];

#[tokio::test]
async fn everything_survives_a_reload_until_it_is_erased() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.add_fact("I keep bees.").await?;
    visit.press("Compare").await?;
    visit.press("Zib").await?;
    visit.set("Seed", "42").await?;
    visit.send(DINNER).await?;
    let (replies, prompt) = (visit.replies("role").await?, visit.prompt("profile").await?);

    visit.reload().await?;
    assert_eq!(visit.replies("role").await?, replies);
    visit.press("Settings").await?;
    assert_eq!(visit.value("Seed").await?, "42");
    visit.press("Settings").await?;
    assert_eq!(visit.text("[data-pane=role] option:checked").await?, "Zib");
    visit.wait_for_model().await?;
    assert_eq!(visit.prompt("profile").await?, prompt);
    assert!(visit.facts().await?.contains(&"I keep bees.".into()));

    visit.press("Device").await?;
    visit.press("Erase everything").await?;
    visit.press("Erase it all").await?;
    visit.wait_for("body[data-model=none] .welcome h2").await?;
    for store in STORES {
        assert_eq!(visit.database::<usize>(store, "count()").await?, 0, "{store}");
    }
    Ok(())
}

#[tokio::test]
async fn two_tabs_that_edit_one_profile_lose_nothing() -> Result<()> {
    let visit = Visit::to(site()).await?;
    // Without word from the other tab, only the revision check stands between them.
    visit.before_each_load("BroadcastChannel.prototype.addEventListener = () => {}").await?;
    visit.reload().await?;
    visit.add_fact("I row.").await?;

    let client = &visit.browser.client;
    let (first, second) = (client.window().await?, client.new_window(true).await?.handle);
    client.switch_to_window(second.clone()).await?;
    client.goto(&visit.server.url).await?;
    visit.add_fact("I sing.").await?;
    client.switch_to_window(first).await?;
    assert!(!visit.facts().await?.contains(&"I sing.".into()));
    visit.add_fact("I paint.").await?;

    let expected = ["I row.", "I sing.", "I paint."].map(String::from);
    assert!(visit.facts().await?.ends_with(&expected));
    client.switch_to_window(second).await?;
    visit
        .wait_until(
            "[...document.querySelectorAll('textarea')].some(field => field.value === arguments[0])",
            "I paint.",
        )
        .await
}

#[tokio::test]
async fn an_unreadable_record_is_reported_and_kept() -> Result<()> {
    const NEWER: &str = r#"{"version":99}"#;
    let visit = Visit::to(site()).await?;
    visit.database::<String>("profiles", &format!("put('{NEWER}', 'example-mia')")).await?;
    visit.database::<String>("conversations", "put('{', 'broken')").await?;
    visit.reload().await?;
    let notices = visit.texts(".notice").await?.concat();
    assert!(notices.contains("newer Twofold") && notices.contains("damaged"), "{notices}");

    visit.add_fact("I row.").await?;
    visit.wait_for_text("is not saved").await?;
    assert_eq!(visit.database::<Vec<String>>("profiles", "getAll()").await?, [NEWER]);
    assert_eq!(visit.database::<Vec<String>>("conversations", "getAll()").await?, ["{"]);
    Ok(())
}

#[tokio::test]
async fn resetting_an_example_removes_its_unreadable_record() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.database::<String>("profiles", "put('{', 'example-mia')").await?;
    visit.reload().await?;
    visit.press_in(".masthead", "Profile").await?;
    visit.press("Reset example").await?;
    visit.press("Delete it all").await?;
    assert_eq!(visit.database::<usize>("profiles", "count()").await?, 0);
    Ok(())
}

#[tokio::test]
async fn without_storage_the_page_runs_in_memory_and_says_so() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit
        .before_each_load("IDBFactory.prototype.open = () => { throw new DOMException('', 'SecurityError'); }")
        .await?;
    visit.reload().await?;
    assert!(visit.text(".notice").await?.contains("Nothing can be saved"));
    visit.load(SMALL).await?;
    visit.send(DINNER).await?;
    assert!(!visit.replies("role").await?[0].is_empty());
    Ok(())
}
