//! The waits of a stranger who opens a link, and of a teacher who opens a class's files.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;
use twofold_core::chat::turn::Scene;
use twofold_core::lesson::{Answer, HandIn, LESSONS, Lesson, Part, Work};
use twofold_core::recording::Playback;
use twofold_harness::browser::Browser;
use twofold_harness::page::Page;
use twofold_harness::slow_link::SlowLink;
use xtask::progress::announce;
use xtask::server::{self, Server};
use xtask::site;

const FILES: usize = 300;

/// Presses the first button once it is painted, and notes when both replies are.
const TAP: &str = "const painted = async selector => {
        while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        return document.querySelector(selector);
    };
    painted('.play').then(button => button.click())
        .then(() => painted('.panes:has([data-pane=role] [data-reply] p):has([data-pane=profile] [data-reply] p)'))
        .then(() => window.seenAt = Date.now());";

/// In seconds, each the worst of the rounds.
#[derive(Default, Serialize)]
pub struct Waits {
    replies_on_a_laptop: f64,
    replies_on_a_phone: f64,
    class_of_300: f64,
}

pub async fn measure(rounds: u8) -> Result<Waits> {
    announce("A first visit, and a class's files");
    // With no isolation headers, a first visit also costs a reload.
    let (server, mut waits) = (Server::start(server::files(&site::folder()), 0).await?, Waits::default());
    let folder = tempfile::tempdir()?;
    let mut files = Vec::new();
    for student in 0..FILES {
        let file = files.push_mut(folder.path().join(format!("{student}.json")).to_string_lossy().into_owned());
        std::fs::write(file, hand_in(&LESSONS[0], student)?.write()?)?;
    }
    for _ in 0..rounds {
        waits.replies_on_a_phone = waits.replies_on_a_phone.max(first_visit(&server, true).await?.1);
        let (page, seconds) = first_visit(&server, false).await?;
        waits.replies_on_a_laptop = waits.replies_on_a_laptop.max(seconds);

        page.browser.run::<()>("location.hash = '#/lessons/answers'", vec![]).await?;
        let (picker, start) = (page.find(".answers input[type=file]").await?, Instant::now());
        picker.send_keys(&files.join("\n")).await?;
        page.wait_for(&format!("[data-hand-ins='{FILES}'] .count")).await?;
        waits.class_of_300 = waits.class_of_300.max(start.elapsed().as_secs_f64());
    }
    println!(
        "At 10 Mbit/s, a first visitor sees both replies within {:.1} s on a laptop and {:.1} s on a phone. {FILES} hand-ins open in {:.1} s.",
        waits.replies_on_a_laptop, waits.replies_on_a_phone, waits.class_of_300
    );
    Ok(waits)
}

/// From the address to both replies. A phone has a small screen, and a page four times as slow.
async fn first_visit(server: &Server, is_phone: bool) -> Result<(Page, f64)> {
    let (link, browser) = (SlowLink::to(server.port)?, Browser::start(&[]).await?);
    if is_phone {
        browser.resize(360, 640).await?;
        browser.devtools("Emulation.setCPUThrottlingRate", json!({ "rate": 4 })).await?;
    }
    // A visitor's browser is running already, and a new one is busy for a while.
    tokio::time::sleep(Duration::from_secs(3)).await;
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": TAP })).await?;
    let start: f64 = browser.run("return Date.now()", vec![]).await?;
    browser.devtools("Page.navigate", json!({ "url": link.url })).await?;
    // WebDriver's own scripts would take their time from the page's.
    tokio::time::sleep(Duration::from_secs(8)).await;
    let page = Page { browser };
    page.wait_until("window.seenAt", "").await?;
    let seen: f64 = page.browser.run("return seenAt", vec![]).await?;
    Ok((page, (seen - start) / 1000.0))
}

/// Every question is answered, and every step run. No two students write the same.
fn hand_in(lesson: &Lesson, student: usize) -> Result<HandIn> {
    let mut work = Work { name: format!("Student {student}"), ..Work::new(&lesson.id, &"own".into()) };
    for step in &lesson.steps {
        let attempt = work.attempt(step);
        for part in Part::ALL {
            let (choices, written) = (step.asks(part).1, format!("Thought {student}. ").repeat(20));
            attempt.give(Answer::new(step, part, choices.iter().cycle().nth(student).unwrap_or(&written)));
        }
        let question = step.compare.as_ref().context("the lesson has a step outside Compare")?;
        let mut scene = Scene::new(lesson.person(step).profile().clone(), question.panes.clone(), "");
        Playback::new(&scene, &question.message, 0)
            .context("a step has no recording")?
            .show_in(&mut scene.conversation);
        scene.conversation.turns[0].replies.values_mut().for_each(|reply| reply.settings.seed = student as u64);
        attempt.desk.conversations.push(scene.conversation);
    }
    Ok(HandIn::new(&work, lesson, student as u64))
}
