use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use twofold_core::parts::Manifest;

use super::*;

/// The status line and the body. The path goes as it is typed.
pub fn get(port: u16, path: &str) -> Result<(String, Vec<u8>)> {
    let (mut connection, mut answer) = (TcpStream::connect((Ipv4Addr::LOCALHOST, port))?, Vec::new());
    write!(connection, "GET /{path} HTTP/1.0\r\n\r\n")?;
    connection.read_to_end(&mut answer)?;
    let body = answer.split_off(answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").map_or(0, |end| end + 4));
    Ok((String::from_utf8(answer)?.lines().next().unwrap_or_default().into(), body))
}

#[tokio::test(flavor = "multi_thread")]
async fn thirty_pupils_download_at_once_and_get_nothing_but_the_site() -> Result<()> {
    let server = Server::start(site(), 0).await?;
    let port = server.port;
    let pupil = move || -> Result<()> {
        for file in ["index.html".into(), format!("{}/page/page_bg.wasm.gzip", site::code_folder()?)] {
            anyhow::ensure!(get(port, &file)?.1 == std::fs::read(site::folder().join(&file))?, "{file} differs");
        }
        for model in [SMALL, "all-minilm-l6-v2"] {
            for part in Manifest::read(&String::from_utf8(get(port, &Manifest::path(model))?.1)?)?.parts {
                let mut check = part.check();
                check.push(&get(port, &part.path(model))?.1).and_then(|()| check.finish())?;
            }
        }
        Ok(())
    };
    for download in (0..30).map(|_| tokio::task::spawn_blocking(pupil)).collect::<Vec<_>>() {
        download.await??;
    }
    for path in ["../Cargo.toml", "%2e%2e/Cargo.toml", "models/..%2f..%2fCargo.toml", "models/"] {
        assert!(get(port, path)?.0.contains("404"), "{path}");
    }
    Ok(())
}

#[test]
fn the_teacher_is_told_the_address_the_size_and_the_limits() -> Result<()> {
    let text = xtask::class::announcement(&[Ipv4Addr::new(192, 0, 2, 7)], 8080)?;
    for part in
        ["http://192.0.2.7:8080/?model=smollm2-135m", "█", " MB", "offline start is unavailable", "another address"]
    {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    Ok(())
}

#[test]
fn no_file_is_too_large_for_a_static_host() -> Result<()> {
    for file in site::files(&site::folder())? {
        assert!(file.metadata()?.len() <= 24 << 20, "{file:?}");
    }
    Ok(())
}
