//! A verified download that goes on from where an earlier try stopped.

use std::fs::{self, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use twofold_catalogue::SourceFile;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};

/// Tries in a row that may bring no new bytes. The pause between them doubles.
const MOST_FRUITLESS_TRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// The hub counts requests in spans of five minutes. A longer wait is left to the user.
const LONGEST_PAUSE: Duration = Duration::from_secs(310);

pub struct Source<'a> {
    pub url: &'a str,
    /// Sent to `url` alone, and not to where that redirects.
    pub token: Option<&'a str>,
    pub expected: &'a SourceFile,
}

/// An answer without the file.
#[derive(Debug, thiserror::Error)]
#[error("the server answered {status}{}", self.advice())]
struct Refusal {
    status: StatusCode,
    retry_after: Option<Duration>,
}

impl Refusal {
    fn of<Body>(response: &Response<Body>) -> Self {
        let value = response.headers().get("Retry-After").and_then(|value| value.to_str().ok()).unwrap_or_default();
        let until = |time: SystemTime| time.duration_since(SystemTime::now()).unwrap_or_default();
        let retry_after =
            value.parse().map(Duration::from_secs).or_else(|_| httpdate::parse_http_date(value).map(until));
        Self { status: response.status(), retry_after: retry_after.ok() }
    }

    fn may_pass(&self) -> bool {
        (self.status.is_server_error() || matches!(self.status.as_u16(), 408 | 429))
            && self.retry_after.is_none_or(|pause| pause <= LONGEST_PAUSE)
    }

    fn advice(&self) -> String {
        match (self.status.as_u16(), self.retry_after) {
            (401 | 403, _) => ". Check HF_TOKEN".into(),
            (_, Some(pause)) => format!(", and asks for a wait of {} s", pause.as_secs()),
            (429, None) => ". With HF_TOKEN set, the hub allows more".into(),
            _ => String::new(),
        }
    }
}

/// `progress` gets the bytes that are there so far. `pause` must wait for as long as it is told.
pub fn download(source: &Source, path: &Path, progress: &dyn Fn(u64), pause: &dyn Fn(Duration)) -> Result<()> {
    let (Source { url, expected, .. }, size) = (source, || fs::metadata(path).map_or(0, |file| file.len()));
    let (mut fruitless, mut furthest) = (0, size());
    while size() < expected.bytes {
        let result = append(source, path, progress);
        fruitless = if size() > furthest { 0 } else { fruitless + 1 };
        furthest = furthest.max(size());
        let refusal = result.as_ref().err().and_then(|error| error.downcast_ref::<Refusal>());
        if fruitless == MOST_FRUITLESS_TRIES || refusal.is_some_and(|refusal| !refusal.may_pass()) {
            result.with_context(|| format!("{url} failed; run the command again to go on from here"))?;
            break;
        }
        if fruitless > 0 {
            let asked = refusal.and_then(|refusal| refusal.retry_after).unwrap_or_default();
            pause(asked.max(FIRST_PAUSE * 2u32.pow(fruitless - 1)));
        }
    }
    if sha256_of_file(path)? != expected.sha256 {
        fs::remove_file(path)?;
        bail!(
            "{url} is truncated or corrupt: its SHA-256 is not the pinned one. It was deleted; run the command again"
        );
    }
    Ok(())
}

fn sha256_of_file(path: &Path) -> Result<String> {
    let (mut file, mut bytes) = (fs::File::open(path)?, Vec::new());
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    while Read::by_ref(&mut file).take(1 << 20).read_to_end(&mut bytes)? > 0 {
        digest.update(&bytes);
        bytes.clear();
    }
    Ok(hex::encode(digest.finish()))
}

fn append(source: &Source, path: &Path, progress: &dyn Fn(u64)) -> Result<()> {
    let mut file = OpenOptions::new().create(true).write(true).truncate(false).open(path)?;
    let mut start = file.seek(SeekFrom::End(0))?;
    #[expect(deprecated, reason = "ring lacks post-quantum keys, which public files with pinned hashes do not need")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let agent = ureq::config::Config::builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        // This only ends one try, so that a stalled connection is replaced.
        .timeout_recv_body(Some(Duration::from_secs(600)))
        .build()
        .new_agent();
    let mut request = agent.get(source.url).header("Accept-Encoding", "identity");
    if let Some(token) = source.token {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    if start > 0 {
        request = request.header("Range", format!("bytes={start}-"));
    }
    let response = request.call()?;
    ensure!(response.status().is_success(), Refusal::of(&response));
    if response.body().mime_type() == Some("text/html") {
        bail!("a web page was sent in place of the file");
    }
    // A server may ignore the range and send the whole file.
    if response.status() != StatusCode::PARTIAL_CONTENT {
        file.set_len(0)?;
        start = file.seek(SeekFrom::Start(0))?;
    }
    let (mut body, mut buffer) =
        (response.into_body().into_reader().take(source.expected.bytes - start), vec![0; 1 << 18]);
    loop {
        let count = body.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        file.write_all(&buffer[..count])?;
        start += count as u64;
        progress(start);
    }
}

/// In hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use super::*;

    const FILE: &str = "0123456789";

    struct Outcome {
        bytes: Result<Vec<u8>>,
        /// The head of each, in lower case.
        requests: Vec<Vec<String>>,
        pauses: Vec<u64>,
    }

    impl Outcome {
        fn sent(&self, header: &str) -> Vec<Option<&str>> {
            self.requests.iter().map(|head| head.iter().find_map(|line| line.strip_prefix(header))).collect()
        }
    }

    /// Answers one connection with each response.
    fn download_from(responses: &[String]) -> Outcome {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        let expected = SourceFile { bytes: FILE.len() as u64, sha256: sha256(FILE.as_bytes()) };
        let answer = |response: &String| {
            let (mut connection, _) = listener.accept().unwrap();
            let lines = BufReader::new(&connection).lines().map(|line| line.unwrap().to_lowercase());
            let head = lines.take_while(|line| !line.is_empty()).collect();
            connection.write_all(response.as_bytes()).unwrap();
            head
        };
        std::thread::scope(|scope| {
            let (server, pauses) = (scope.spawn(|| responses.iter().map(answer).collect()), RefCell::new(Vec::new()));
            let (source, folder) =
                (Source { url: &url, token: Some("secret"), expected: &expected }, tempfile::tempdir().unwrap());
            let path = folder.path().join("file");
            let done = download(&source, &path, &|_| {}, &|pause| pauses.borrow_mut().push(pause.as_secs()));
            let bytes = done.and_then(|()| Ok(fs::read(&path)?));
            Outcome { bytes, requests: server.join().unwrap(), pauses: pauses.take() }
        })
    }

    fn response(status: u16, length: usize, body: &str) -> String {
        format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}")
    }

    fn with_header(status: u16, header: &str) -> String {
        response(status, 0, "").replacen("\r\n", &format!("\r\n{header}\r\n"), 1)
    }

    #[test]
    fn a_cut_download_goes_on_from_where_it_stopped() {
        let outcome = download_from(&[response(200, 10, "0123"), response(206, 6, "456789")]);
        assert_eq!(outcome.sent("range: "), [None, Some("bytes=4-")]);
        assert_eq!(outcome.bytes.unwrap(), FILE.as_bytes());
    }

    #[test]
    fn a_server_that_ignores_the_range_is_not_appended() {
        assert_eq!(
            download_from(&[response(200, 10, "0123"), response(200, 10, FILE)]).bytes.unwrap(),
            FILE.as_bytes()
        );
    }

    #[test]
    fn wrong_bytes_are_refused() {
        assert!(download_from(&[response(200, 10, "0123456780")]).bytes.unwrap_err().to_string().contains("corrupt"));
    }

    #[test]
    fn a_busy_server_gets_growing_pauses_or_the_one_that_it_asks_for() {
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(200));
        let asks = |value: &str| with_header(429, &format!("Retry-After: {value}"));
        let outcome = download_from(&[
            response(503, 0, ""),
            response(502, 0, ""),
            asks("30"),
            asks(&date),
            response(200, 10, FILE),
        ]);
        assert!(matches!(outcome.pauses[..], [1, 2, 30, 100..=200]), "{:?}", outcome.pauses);
        assert_eq!(outcome.bytes.unwrap(), FILE.as_bytes());
    }

    #[test]
    fn a_refusal_that_will_not_pass_is_reported_at_once() {
        let refusals = [
            (response(401, 0, ""), "HF_TOKEN"),
            (response(404, 0, ""), "404"),
            (with_header(429, "Retry-After: 3600"), "3600 s"),
        ];
        for (refusal, cause) in refusals {
            let Outcome { bytes, pauses, .. } = download_from(&[refusal]);
            assert!(pauses.is_empty() && format!("{:#}", bytes.unwrap_err()).contains(cause), "{cause}");
        }
    }

    #[test]
    fn the_token_does_not_follow_a_redirect() {
        let outcome = download_from(&[with_header(302, "Location: /store"), response(200, 10, FILE)]);
        assert_eq!(outcome.sent("authorization: "), [Some("bearer secret"), None]);
    }
}
