use twofold_harness::slow_link::{BYTES_A_SECOND, SlowLink};

use super::*;

/// Whether the first line of each element that matches is on screen, and neither scrolled away nor covered.
const ARE_IN_SIGHT: &str = "[...document.querySelectorAll(arguments[0])].map(found => {
    const { left, top } = found.getBoundingClientRect();
    return [4, 16].every(down => found.contains(document.elementFromPoint(left + 12, top + down)));
}).reduce((all, one) => (all ?? true) && one, null)";

/// The benchmark has the seconds. Here, the bytes must leave half of the five for everything else.
#[tokio::test]
async fn one_tap_shows_both_replies_on_a_slow_link_with_no_weights() -> Result<()> {
    for (width, height, message) in [(1280, 720, ".sent p"), (360, 640, ".asked")] {
        let server = Server::start(server::files(&site::folder()), 0).await?;
        let (link, browser) = (SlowLink::to(server.port)?, Browser::start(&[]).await?);
        browser.resize(width, height).await?;
        let visit = Visit { page: Page::open(browser, &link.url).await?, server };
        visit.wait_until(ARE_IN_SIGHT, ".play").await?;
        visit.click(".play").await?;
        visit.wait_for("[data-pane=profile] [data-reply] p").await?;
        visit.wait_until(ARE_IN_SIGHT, &format!("{message}, [data-recording], [data-reply]")).await?;
        assert_eq!(visit.texts("[data-recording]").await?, ["Recording of SmolLM2 360M, seed 1"; 2]);
        assert_eq!(visit.text(message).await?, DINNER);

        assert!(link.bytes() as f64 / BYTES_A_SECOND < 2.5, "{} bytes", link.bytes());
        let (paths, is_heavy) =
            (link.paths(), |path: &String| ["models/", "trained/", "engine"].iter().any(|part| path.contains(part)));
        assert!(paths.iter().any(|path| path.contains("page_bg")) && !paths.iter().any(is_heavy), "{paths:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_recording_has_its_prompt_and_lens_and_a_typed_message_is_answered_after_the_download() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.press("a book").await?;
    visit.press("Bolt").await?;
    visit.wait_until("document.querySelector('.speaker')?.innerText.includes(arguments[0])", "Bolt").await?;
    assert!(visit.prompt("profile").await?.contains("<|im_start|>user\nThe user says: \"I love science fiction.\""));
    visit.press_in("[data-pane=role]", "Lens").await?;
    visit.click(".words [data-character='3']").await?;
    visit.wait_for_text("Without the character").await?;
    visit.reload().await?;
    visit.wait_for(".words button").await?;

    visit.fill("Message", "Name a colour.").await?;
    visit.press("Send").await?;
    visit.click(".download button:nth-of-type(2)").await?;
    visit.wait_for_model().await?;
    visit.wait_until("document.querySelectorAll(arguments[0]).length === 4", "[data-reply]").await?;
    visit.wait_for_replies().await?;
    assert_eq!((visit.texts("[data-recording]").await?.len(), visit.draft().await?), (2, String::new()));
    assert!(visit.details().await?.contains("tokens/s. SmolLM2 135M, seed 1"));
    Ok(())
}

#[tokio::test]
async fn a_changed_profile_gets_the_offer_and_no_recording() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.add_fact("I eat only turnips.").await?;
    visit.press("Compare").await?;
    visit.press("dinner").await?;
    visit.press("Not now").await?;
    assert_eq!((visit.texts("[data-reply], .problem").await?.len(), visit.draft().await?), (0, DINNER.into()));
    Ok(())
}

#[tokio::test]
async fn a_long_reply_stays_readable_from_its_first_line() -> Result<()> {
    let visit = Visit::with_model(SMALL).await?;
    visit.start_long_reply().await?;
    visit.browser.resize(360, 640).await?;
    let (reply, scroller) =
        ("[data-pane=profile] [data-reply]", "document.querySelector('[data-pane=profile] .scroller')");
    visit
        .wait_until(
            &format!("document.querySelector(arguments[0]).offsetHeight > 1.5 * {scroller}.clientHeight"),
            reply,
        )
        .await?;
    visit.wait_until(ARE_IN_SIGHT, reply).await?;
    visit.press("Menu").await?;
    visit.click("[data-show=role]").await?;
    visit.press("New conversation").await?;
    visit.wait_for(".menu > [aria-expanded=false]").await?;
    assert_eq!(visit.texts("[data-pane], [data-reply]").await?.len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_long_lesson_leaves_its_controls_on_a_phones_screen() -> Result<()> {
    let visit = Visit::to(site()).await?;
    let (long, mut file) = ("A long question. ".repeat(100), twofold_core::lesson::LESSONS[0].file().clone());
    (file["steps"][0]["title"], file["steps"][0]["predict"]) = (json!(long[..190]), json!(long));
    visit.browser.resize(360, 640).await?;
    let packed = twofold_core::lesson::Lesson::read(&file.to_string())?.to_link()?;
    visit.go(&format!("lesson/{packed}")).await?;
    visit.press("Join the lesson").await?;
    visit.wait_until(ARE_IN_SIGHT, ".lesson-bar .lead > .actions > :enabled, .opener, .choice, .message .primary").await
}
