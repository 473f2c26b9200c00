//! What people do with the page, in Chromium, with the real models. `cargo xtask test` builds the
//! site that these tests serve.
#![cfg(not(target_arch = "wasm32"))]

mod act_in_a_world;
mod arrive_as_a_stranger;
mod ask_too_much;
mod back_up;
mod branch_a_conversation;
mod bring_a_model;
mod choose_a_model;
mod edit_the_profile;
mod follow_a_lesson;
mod keep_a_limit;
mod keep_data;
mod leave_a_draft;
mod load_a_model;
mod play_a_scene;
mod rank_a_list;
mod recover_from_a_crash;
mod run_every_build;
mod send_a_message;
mod serve_a_class;
mod serve_a_preview;
mod share_a_computer;
mod speak_another_language;
mod stay_private;
mod steer_and_tune;
mod survive_faults;
mod switch_character;
mod take_it_back;
mod teach_a_class;
mod teach_it_a_fact;
mod test_two_prompts;
mod use_a_card;
mod use_a_gpu;
mod use_any_device;
mod use_the_lab;
mod use_two_tabs;
mod watch_the_stage;
mod work_offline;

use anyhow::Result;
use axum::Router;
use serde_json::json;
use twofold_harness::browser::Browser;
use twofold_harness::page::Page;
use xtask::server::{self, Server};
use xtask::site;

const SMALL: &str = "smollm2-135m";
const LARGE: &str = "smollm2-360m";
const DINNER: &str = "What should I cook tonight?";
const LONG_STORY: &str = "Write a very long story about a lighthouse, in twenty chapters.";

/// A page, and the server that it came from.
struct Visit {
    page: Page,
    server: Server,
}

impl std::ops::Deref for Visit {
    type Target = Page;

    fn deref(&self) -> &Page {
        &self.page
    }
}

fn site() -> Router {
    server::isolated(server::files(&site::folder()))
}

/// The worker runs `prelude` before its own script.
fn site_with_worker_prelude(prelude: &str) -> Result<Router> {
    let worker = format!("{}/worker.js", site::code_folder()?);
    let script = format!("{prelude}\n{}", std::fs::read_to_string(site::folder().join(&worker))?);
    let served = axum::routing::get(([("content-type", "text/javascript")], script));
    Ok(server::isolated(server::files(&site::folder()).route(&format!("/{worker}"), served)))
}

impl Visit {
    async fn to(router: Router) -> Result<Self> {
        let server = Server::start(router, 0).await?;
        Ok(Self { page: Page::open(Browser::start(&[]).await?, &server.url).await?, server })
    }

    async fn with_model(model: &str) -> Result<Self> {
        let visit = Self::to(site()).await?;
        visit.load(model).await?;
        Ok(visit)
    }

    /// Runs `script` before the page's own, from the next load on.
    async fn before_each_load(&self, script: &str) -> Result<()> {
        self.browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": script })).await
    }

    async fn set(&self, setting: &str, value: &str) -> Result<()> {
        self.press("Settings").await?;
        self.fill(setting, value).await?;
        self.press("Settings").await
    }

    /// Starts a reply that goes on for a long time, and waits for its first words.
    async fn start_long_reply(&self) -> Result<()> {
        self.set("Length", "1000").await?;
        self.set("Base prompt", "You write at great length.").await?;
        self.fill("Message", LONG_STORY).await?;
        self.press("Send").await?;
        self.wait_until(
            "document.querySelector(arguments[0])?.innerText.length > 40",
            "[data-pane=profile][data-state=writing] [aria-busy=true] [data-reply]",
        )
        .await
    }

    /// The exact prompt of a pane's last reply.
    async fn prompt(&self, pane: &str) -> Result<String> {
        self.press_in(&format!("[data-pane={pane}]"), "Prompt").await?;
        self.wait_for("dialog .prompt").await?;
        let prompt = self.text("dialog .prompt").await?;
        self.press("Close").await?;
        Ok(prompt)
    }

    /// What stands behind the last reply's Details.
    async fn details(&self) -> Result<String> {
        self.press("Details").await?;
        self.wait_for(".reply .details").await?;
        let details = self.text(".reply .details").await?;
        self.press("Details").await?;
        Ok(details)
    }

    async fn go(&self, route: &str) -> Result<()> {
        self.browser.run("location.hash = arguments[0]", vec![json!(format!("#/{route}"))]).await
    }

    async fn add_fact(&self, fact: &str) -> Result<()> {
        self.press_in(".masthead", "Profile").await?;
        self.fill("New fact", fact).await?;
        self.press("Add").await?;
        self.wait_for("body:not([data-saving])").await
    }

    async fn facts(&self) -> Result<Vec<String>> {
        self.press_in(".masthead", "Profile").await?;
        self.field("New fact").await?;
        self.browser
            .run("return [...document.querySelectorAll('[aria-label=Fact]')].map(field => field.value)", vec![])
            .await
    }

    async fn choose_profile(&self, label: &str) -> Result<()> {
        Ok(self.field("Profile").await?.select_by_label(label).await?)
    }

    /// Writes a file, and picks it in the view that is showing.
    async fn pick(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let file = self.browser.folder().join(name);
        std::fs::write(&file, bytes)?;
        Ok(self.find("input[type=file]").await?.send_keys(&file.to_string_lossy()).await?)
    }

    async fn drop_files(&self, files: &[(&str, &[u8])]) -> Result<()> {
        let script = "const dataTransfer = new DataTransfer();
            for (const [name, bytes] of arguments[0]) dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
            document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }))";
        self.browser.run(script, vec![json!(files)]).await
    }

    /// Waits for a file that the page saves, and takes it out of the folder.
    async fn download(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.browser.folder().join("downloads").join(name);
        for _ in 0..600 {
            if let Some(bytes) = std::fs::read(&path).ok().filter(|bytes| !bytes.is_empty()) {
                std::fs::remove_file(path)?;
                return Ok(bytes);
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        anyhow::bail!("{name} was not saved")
    }

    async fn value(&self, label: &str) -> Result<String> {
        Ok(self.field(label).await?.prop("value").await?.unwrap_or_default())
    }

    async fn draft(&self) -> Result<String> {
        self.value("Message").await
    }

    /// Runs `call`, such as `getAll()`, on one of the database's stores.
    async fn database<T: serde::de::DeserializeOwned>(&self, store: &str, call: &str) -> Result<T> {
        self.wait_for("body:not([data-saving])").await?;
        let script = format!(
            "return new Promise(resolve => indexedDB.open('twofold').onsuccess = ({{ target: {{ result: database }} }}) => {{
                const transaction = database.transaction('{store}', 'readwrite'), request = transaction.objectStore('{store}').{call};
                transaction.oncomplete = () => {{ database.close(); resolve(request.result); }};
            }})"
        );
        self.browser.run(&script, vec![]).await
    }
}
