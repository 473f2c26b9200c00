//! A headless Chromium or Firefox with an empty profile, driven over WebDriver.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result};
use fantoccini::wd::{Capabilities, WebDriverCompatibleCommand};
use fantoccini::{Client, ClientBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use xtask::shell::command;
use xtask::tools::{chromium_programs, firefox_program, is_root};

/// A guard against hanging. Speed is measured by the benchmark, never by this.
const SCRIPT_TIMEOUT_MILLISECONDS: u64 = 900_000;

/// Ends the browser too when dropped, even if a test panicked.
struct Driver {
    process: Child,
    port: u16,
    /// The request that ends the browser.
    farewell: String,
}

impl Driver {
    /// It prints its port after `announcement`.
    fn start(program: PathBuf, announcement: &str) -> Result<Self> {
        let mut process = command(&program).arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("the driver has no output")?).lines();
        let port = |line: String| line.split_once(announcement)?.1.trim_end_matches('.').parse().ok();
        let port =
            lines.find_map(|line| port(line.ok()?)).with_context(|| format!("{} did not start", program.display()))?;
        std::thread::spawn(|| lines.map_while(Result::ok).for_each(drop));
        Ok(Self { process, port, farewell: "GET /shutdown".into() })
    }

    async fn connect(&self, vendor: &str, options: Value) -> Result<Client> {
        let capabilities = Capabilities::from_iter([
            (vendor.into(), options),
            ("timeouts".into(), json!({ "script": SCRIPT_TIMEOUT_MILLISECONDS })),
        ]);
        Ok(ClientBuilder::new(HttpConnector::new())
            .capabilities(capabilities)
            .connect(&format!("http://127.0.0.1:{}", self.port))
            .await?)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Ok(mut connection) = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)) {
            let _ = write!(
                connection,
                "{} HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nConnection: close\r\n\r\n",
                self.farewell, self.port
            );
            let _ = connection.read(&mut [0]);
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct Browser {
    pub client: Client,
    _driver: Driver,
    folder: TempDir,
}

impl Browser {
    pub async fn start(extra_arguments: &[String]) -> Result<Self> {
        Self::start_chromium(&["--disable-gpu"], extra_arguments).await
    }

    /// WebGPU gets this machine's GPU, if it has one.
    pub async fn start_with_gpu() -> Result<Self> {
        Self::start_chromium(&["--enable-unsafe-webgpu", "--enable-gpu"], &[]).await
    }

    /// WebGPU gets SwiftShader, which imitates a GPU, on any machine.
    pub async fn start_with_software_gpu() -> Result<Self> {
        Self::start(&["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"].map(String::from)).await
    }

    async fn start_chromium(graphics: &[&'static str], extra_arguments: &[String]) -> Result<Self> {
        let (binary, driver) = chromium_programs()?;
        let driver = Driver::start(driver, "successfully on port ")?;
        let folder = tempfile::tempdir()?;
        let mut arguments = vec![format!("--user-data-dir={}", folder.path().join("profile").display())];
        let usual = [
            "--headless",
            "--disable-quic",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--window-size=1280,900",
        ];
        arguments.extend(
            usual
                .into_iter()
                .chain(graphics.iter().copied())
                .chain(is_root().then_some("--no-sandbox"))
                .map(String::from),
        );
        arguments.extend_from_slice(extra_arguments);
        let preferences = json!({ "download.default_directory": folder.path().join("downloads") });
        let client = driver
            .connect("goog:chromeOptions", json!({ "binary": binary, "args": arguments, "prefs": preferences }))
            .await?;
        Ok(Self { client, _driver: driver, folder })
    }

    /// Nothing, if Firefox or its driver is missing.
    pub async fn start_firefox() -> Result<Option<Self>> {
        Self::start_firefox_with(json!({})).await
    }

    /// On Linux, WebGPU is off without these. It gets a Vulkan driver, which may be lavapipe.
    pub async fn start_firefox_with_gpu() -> Result<Option<Self>> {
        let preferences = ["dom.webgpu.enabled", "gfx.webgpu.ignore-blocklist", "dom.webgpu.allow-in-parent"];
        Self::start_firefox_with(preferences.into_iter().map(|name| (name, true)).collect()).await
    }

    async fn start_firefox_with(preferences: Value) -> Result<Option<Self>> {
        let driver = std::env::var_os("GECKODRIVER").map(PathBuf::from).or_else(|| which::which("geckodriver").ok());
        let Some((binary, driver)) = firefox_program().zip(driver) else { return Ok(None) };
        let mut driver = Driver::start(driver, "Listening on 127.0.0.1:")?;
        let client = driver
            .connect(
                "moz:firefoxOptions",
                json!({ "binary": binary, "args": ["-headless", "-width", "1280", "-height", "900"], "prefs": preferences }),
            )
            .await?;
        driver.farewell = format!("DELETE /session/{}", client.session_id().await?.unwrap_or_default());
        Ok(Some(Self { client, _driver: driver, folder: tempfile::tempdir()? }))
    }

    /// A scratch folder that goes with the browser. What the page saves lands in its `downloads`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs the body of a function in the page, and waits for it if it returns a promise.
    pub async fn run<T: DeserializeOwned>(&self, script: &str, arguments: Vec<Value>) -> Result<T> {
        Ok(serde_json::from_value(self.client.execute(script, arguments).await?)?)
    }

    /// In CSS pixels. Headless Chromium's own window cannot be as narrow as a phone.
    pub async fn resize(&self, width: u32, height: u32) -> Result<()> {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics).await
    }

    /// Sends a command of the Chrome DevTools Protocol.
    pub async fn devtools(&self, command: &str, parameters: Value) -> Result<()> {
        Ok(self.client.issue_cmd(DevTools(json!({ "cmd": command, "params": parameters }))).await.map(drop)?)
    }
}

#[derive(Debug)]
struct DevTools(Value);

impl WebDriverCompatibleCommand for DevTools {
    fn endpoint(&self, base: &url::Url, session: Option<&str>) -> Result<url::Url, url::ParseError> {
        base.join(&format!("session/{}/goog/cdp/execute", session.unwrap_or_default()))
    }

    fn method_and_body(&self, _: &url::Url) -> (http::Method, Option<String>) {
        (http::Method::POST, Some(self.0.to_string()))
    }
}
