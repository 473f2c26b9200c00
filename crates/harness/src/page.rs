//! The page as a person uses it: by what its controls say, and by the hooks that scripts rely on.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fantoccini::Locator;
use fantoccini::elements::Element;
use fantoccini::error::{CmdError, ErrorStatus};
use serde_json::json;

use crate::browser::Browser;

/// A guard against hanging, far above any real wait.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Page {
    pub browser: Browser,
}

impl Page {
    pub async fn open(browser: Browser, url: &str) -> Result<Self> {
        browser.client.goto(url).await?;
        let page = Self { browser };
        page.wait_for("nav").await.context("the page did not open")?;
        Ok(page)
    }

    /// Polls a JavaScript expression until it is truthy. `argument` is its `arguments[0]`.
    pub async fn wait_until(&self, expression: &str, argument: &str) -> Result<()> {
        let start = Instant::now();
        let script = format!("return Boolean({expression})");
        // Firefox answers null for as long as one page is giving way to the next.
        let poll = async || {
            self.browser.run(&script, vec![json!(argument)]).await.map(|holds: Option<bool>| holds == Some(true))
        };
        // A page that reloads itself can go away in mid-script, so one failure is not yet an error.
        while !if let Ok(holds) = poll().await { holds } else { poll().await? } {
            if start.elapsed() > PATIENCE {
                bail!("gave up on {expression} with {argument:?}. The page says:\n{}", self.text("body").await?);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    pub async fn wait_for(&self, selector: &str) -> Result<()> {
        self.wait_until("document.querySelector(arguments[0])", selector).await
    }

    pub async fn wait_for_text(&self, text: &str) -> Result<()> {
        self.wait_until("document.body.innerText.includes(arguments[0])", text).await
    }

    pub async fn texts(&self, selector: &str) -> Result<Vec<String>> {
        self.browser
            .run(
                "return [...document.querySelectorAll(arguments[0])].map(found => found.innerText.trim())",
                vec![json!(selector)],
            )
            .await
    }

    pub async fn text(&self, selector: &str) -> Result<String> {
        self.texts(selector).await?.pop().with_context(|| format!("nothing matches {selector}"))
    }

    pub async fn find(&self, selector: &str) -> Result<Element> {
        self.wait_for(selector).await?;
        Ok(self.browser.client.find(Locator::Css(selector)).await?)
    }

    pub async fn click(&self, selector: &str) -> Result<()> {
        let element = self.find(selector).await?;
        // WebDriver's own scrolling fails in a pane, whose scroller counts from its end.
        self.browser.run::<()>("arguments[0].scrollIntoView({ block: 'nearest' })", vec![json!(element)]).await?;
        element.click().await.with_context(|| format!("cannot click {selector}"))
    }

    /// The last visible, enabled control within `scope` whose label, or else whose text, is `name`.
    async fn control(&self, scope: &str, kinds: &str, name: &str) -> Result<Element> {
        let search = format!(
            "[...document.querySelectorAll({})].findLast(control => control.checkVisibility() && !control.disabled && \
             (control.ariaLabel ?? (control.labels?.[0] ?? control).innerText.trim().split('\\n')[0]) === arguments[0])",
            json!(format!("{scope} :is({kinds})"))
        );
        self.wait_until(&search, name).await?;
        let client = &self.browser.client;
        let found = client.execute(&format!("return {search}"), vec![json!(name)]).await?;
        let reference =
            found.as_object().and_then(|found| found.values().next()?.as_str()).context("the control went away")?;
        Ok(Element::from_element_id(client.clone(), reference.to_owned().into()))
    }

    pub async fn press_in(&self, scope: &str, name: &str) -> Result<()> {
        let mut has_scrolled = false;
        loop {
            let control = self.control(scope, "button, a, summary, [type=checkbox]", name).await?;
            match control.click().await {
                // The view was drawn again between finding the control and clicking it.
                Err(CmdError::Standard(error)) if error.error == ErrorStatus::StaleElementReference => {}
                // WebDriver does not scroll to what lies under a bar that sticks.
                Err(CmdError::Standard(error))
                    if error.error == ErrorStatus::ElementClickIntercepted && !has_scrolled =>
                {
                    self.browser
                        .run::<()>("arguments[0].scrollIntoView({ block: 'center' })", vec![json!(control)])
                        .await?;
                    has_scrolled = true;
                }
                result => return result.with_context(|| format!("cannot press {name}")),
            }
        }
    }

    pub async fn press(&self, name: &str) -> Result<()> {
        self.press_in("body", name).await
    }

    pub async fn field(&self, label: &str) -> Result<Element> {
        self.control("body", "input, textarea, select", label).await
    }

    /// Replaces a field's text as pasting would, which unlike WebDriver's keys can carry any character.
    pub async fn fill(&self, label: &str, text: &str) -> Result<()> {
        let script = "const [field, text] = arguments; field.focus(); field.value = text; \
            for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, { bubbles: true }))";
        self.browser.run(script, vec![json!(self.field(label).await?), json!(text)]).await
    }

    pub async fn wait_for_model(&self) -> Result<()> {
        self.wait_for("body:is([data-model=ready], [data-model=failed])").await?;
        ensure!(
            self.texts("body[data-model=failed]").await?.is_empty(),
            "the model failed:\n{}",
            self.text("body").await?
        );
        Ok(())
    }

    pub async fn load(&self, model: &str) -> Result<()> {
        self.click(&format!("[data-load='{model}']")).await?;
        self.wait_for_model().await
    }

    pub async fn wait_for_replies(&self) -> Result<()> {
        self.wait_until("!document.querySelector(arguments[0])", "[data-state=reading], [data-state=writing]").await
    }

    /// Sends a message, and waits until every pane has answered it.
    pub async fn send(&self, message: &str) -> Result<()> {
        self.fill("Message", message).await?;
        self.press("Send").await?;
        self.wait_for_replies().await
    }

    pub async fn replies(&self, pane: &str) -> Result<Vec<String>> {
        self.texts(&format!("[data-pane={pane}] [data-reply]")).await
    }

    /// Waits for pending writes first, as a person's slower hand would.
    pub async fn reload(&self) -> Result<()> {
        self.wait_for("body:not([data-saving])").await?;
        self.browser.client.refresh().await?;
        self.wait_for("nav").await
    }
}
