//! A verified download that goes on from where an earlier try stopped.

use std::fs::{self, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use twofold_catalogue::SourceFile;
use ureq::http::StatusCode;
use ureq::tls::{RootCerts, TlsConfig};

/// Tries in a row that may bring no new bytes.
const MOST_FRUITLESS_TRIES: u32 = 3;

/// `progress` gets the bytes that are there so far.
pub fn download(url: &str, expected: &SourceFile, path: &Path, progress: &dyn Fn(u64)) -> Result<Vec<u8>> {
    let size = || fs::metadata(path).map_or(0, |file| file.len());
    let (mut fruitless, mut furthest) = (0, size());
    while size() < expected.bytes {
        let result = append(url, expected.bytes, path, progress);
        fruitless = if size() > furthest { 0 } else { fruitless + 1 };
        furthest = furthest.max(size());
        if fruitless == MOST_FRUITLESS_TRIES {
            result.with_context(|| format!("{url} failed; run the command again to go on from here"))?;
            break;
        }
    }
    let bytes = fs::read(path)?;
    if sha256(&bytes) != expected.sha256 {
        fs::remove_file(path)?;
        bail!(
            "{url} is truncated or corrupt: its SHA-256 is not the pinned one. It was deleted; run the command again"
        );
    }
    Ok(bytes)
}

fn append(url: &str, total: u64, path: &Path, progress: &dyn Fn(u64)) -> Result<()> {
    let mut file = OpenOptions::new().create(true).write(true).truncate(false).open(path)?;
    let mut start = file.seek(SeekFrom::End(0))?;
    #[expect(deprecated, reason = "ring lacks post-quantum keys, which public files with pinned hashes do not need")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let agent = ureq::config::Config::builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        // This only ends one try, so that a stalled connection is replaced.
        .timeout_recv_body(Some(Duration::from_secs(600)))
        .build()
        .new_agent();
    let mut request = agent.get(url).header("Accept-Encoding", "identity");
    if start > 0 {
        request = request.header("Range", format!("bytes={start}-"));
    }
    let response = request.call()?;
    if response.body().mime_type() == Some("text/html") {
        bail!("a web page was sent in place of the file");
    }
    // A server may ignore the range and send the whole file.
    if response.status() != StatusCode::PARTIAL_CONTENT {
        file.set_len(0)?;
        start = file.seek(SeekFrom::Start(0))?;
    }
    let (mut body, mut buffer) = (response.into_body().into_reader().take(total - start), vec![0; 1 << 18]);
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

fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use super::*;

    const FILE: &str = "0123456789";

    /// Answers one connection with each response. Returns the result, and the ranges asked for.
    fn download_from(responses: &[String]) -> (Result<Vec<u8>>, Vec<Option<String>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        let expected = SourceFile { bytes: FILE.len() as u64, sha256: sha256(FILE.as_bytes()) };
        let answer = |response: &String| {
            let (mut connection, _) = listener.accept().unwrap();
            let head: Vec<_> =
                BufReader::new(&connection).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            connection.write_all(response.as_bytes()).unwrap();
            head.iter().find_map(|line| line.to_lowercase().strip_prefix("range: ").map(String::from))
        };
        std::thread::scope(|scope| {
            let server = scope.spawn(|| responses.iter().map(answer).collect());
            (
                download(&url, &expected, &tempfile::tempdir().unwrap().path().join("file"), &|_| {}),
                server.join().unwrap(),
            )
        })
    }

    fn response(status: u16, length: usize, body: &str) -> String {
        format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}")
    }

    #[test]
    fn a_cut_download_goes_on_from_where_it_stopped() {
        let (bytes, ranges) = download_from(&[response(200, 10, "0123"), response(206, 6, "456789")]);
        assert_eq!(bytes.unwrap(), FILE.as_bytes());
        assert_eq!(ranges, [None, Some("bytes=4-".into())]);
    }

    #[test]
    fn a_server_that_ignores_the_range_is_not_appended() {
        assert_eq!(download_from(&[response(200, 10, "0123"), response(200, 10, FILE)]).0.unwrap(), FILE.as_bytes());
    }

    #[test]
    fn wrong_bytes_are_refused() {
        assert!(download_from(&[response(200, 10, "0123456780")]).0.unwrap_err().to_string().contains("corrupt"));
    }
}
