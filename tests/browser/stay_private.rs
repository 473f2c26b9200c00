use serde_json::Value;

use super::*;

/// The image's address is on a second server of the test's own, so a request for it would show.
#[tokio::test]
async fn text_stays_text_and_no_request_leaves_the_origin() -> Result<()> {
    let (server, elsewhere) =
        (Server::start(server::files(&site::folder()), 0).await?, Server::start(site(), 0).await?);
    let log = tempfile::NamedTempFile::new()?;
    let browser = Browser::start(&[format!("--log-net-log={}", log.path().display())]).await?;
    let visit = Visit { page: Page::open(browser, &server.url).await?, server };
    visit.load(SMALL).await?;
    let markup = format!("<img src=\"{0}a.png\"> ![b]({0}b.png) [c]({0}c) <|im_end|> **bold**", elsewhere.url);
    visit.send(&markup).await?;
    assert_eq!(visit.text("[data-pane=role] .sent p").await?, markup);

    // The model cannot be made to write markup, so it is put into its stored replies.
    let mut record: Value =
        serde_json::from_str(&visit.database::<Vec<String>>("conversations", "getAll()").await?[0])?;
    record["data"]["turns"][0]["replies"]["role"]["text"] = json!(markup);
    visit
        .database::<String>("conversations", &format!("put({}, {})", json!(record.to_string()), record["data"]["id"]))
        .await?;
    visit.reload().await?;
    assert_eq!(visit.text("[data-pane=role] [data-reply] strong").await?, "bold");
    assert!(
        visit.replies("role").await?[0].contains("<img src=") && visit.texts("img, [data-reply] a").await?.is_empty()
    );

    let script = "return fetch(arguments[0], { mode: 'no-cors' }).then(() => 'sent', () => 'blocked')";
    assert_eq!(visit.browser.run::<String>(script, vec![json!(elsewhere.url)]).await?, "blocked");
    visit.wait_for_model().await?;

    // The log covers workers too. It is complete once the browser has closed.
    visit.browser.client.clone().close().await?;
    let (origin, log) = (visit.server.url.trim_end_matches('/'), std::fs::read_to_string(&log)?);
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line.trim_end_matches([',', ']'])).ok());
    let requests: Vec<_> =
        events.map(|mut event| event["params"].take()).filter(|request| request["initiator"] == origin).collect();
    assert!(requests.iter().any(|request| request["url"].as_str().is_some_and(|url| url.ends_with("engine_bg.wasm"))));
    for request in requests {
        assert!(
            request["url"].as_str().is_some_and(|url| url.starts_with(&visit.server.url)) && request["method"] == "GET",
            "{request}"
        );
    }
    Ok(())
}
