//! A headless Chromium with an empty profile, driven over WebDriver.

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

use crate::shell::command;

/// A guard against hanging. Speed is measured by the benchmark, never by this.
const SCRIPT_TIMEOUT_MILLISECONDS: u64 = 900_000;

/// The browser and its driver.
pub(crate) fn programs() -> Result<(PathBuf, PathBuf)> {
    let find = |variable: &str, names: &[&str]| {
        (std::env::var_os(variable)
            .map(PathBuf::from)
            .or_else(|| names.iter().find_map(|name| which::which(name).ok())))
        .with_context(|| format!("{} is not installed. Put it on the PATH, or set {variable} to its path", names[0]))
    };
    Ok((
        find("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"])?,
        find("CHROMEDRIVER", &["chromedriver"])?,
    ))
}

pub(crate) fn is_root() -> bool {
    command("id").arg("-u").output().is_ok_and(|output| output.stdout.trim_ascii() == b"0")
}

/// Ends the browser too when dropped, even if a test panicked.
struct Driver {
    process: Child,
    port: u16,
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Ok(mut connection) = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)) {
            let _ = write!(connection, "GET /shutdown HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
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
        let (binary, driver) = programs()?;
        let mut process = command(driver).arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("the driver has no output")?).lines();
        let port = |line: String| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok();
        let driver =
            Driver { port: lines.find_map(|line| port(line.ok()?)).context("chromedriver did not start")?, process };
        std::thread::spawn(|| lines.map_while(Result::ok).for_each(drop));

        let folder = tempfile::tempdir()?;
        let mut arguments = vec![format!("--user-data-dir={}", folder.path().join("profile").display())];
        let usual = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--window-size=1280,900",
        ];
        arguments.extend(usual.into_iter().chain(is_root().then_some("--no-sandbox")).map(String::from));
        arguments.extend_from_slice(extra_arguments);
        let preferences = json!({ "download.default_directory": folder.path().join("downloads") });
        let capabilities = Capabilities::from_iter([
            ("goog:chromeOptions".into(), json!({ "binary": binary, "args": arguments, "prefs": preferences })),
            ("timeouts".into(), json!({ "script": SCRIPT_TIMEOUT_MILLISECONDS })),
        ]);
        let address = format!("http://127.0.0.1:{}", driver.port);
        let client = ClientBuilder::new(HttpConnector::new()).capabilities(capabilities).connect(&address).await?;
        Ok(Self { client, _driver: driver, folder })
    }

    /// A scratch folder that goes with the browser. What the page saves lands in its `downloads`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs the body of a function in the page, and waits for it if it returns a promise.
    pub async fn run<T: DeserializeOwned>(&self, script: &str, arguments: Vec<Value>) -> Result<T> {
        Ok(serde_json::from_value(self.client.execute(script, arguments).await?)?)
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
