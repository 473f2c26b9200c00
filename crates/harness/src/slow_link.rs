//! A 10 Mbit/s line in front of a local server. The browser's own throttling would miss the service worker's requests.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use anyhow::Result;

pub const BYTES_A_SECOND: f64 = 10e6 / 8.0;
const ROUND_TRIP: Duration = Duration::from_millis(40);

/// All connections share it.
struct Line {
    free_at: Instant,
    bytes: usize,
    requests: String,
}

/// Its threads end with the process.
pub struct SlowLink {
    pub url: String,
    line: Arc<Mutex<Line>>,
}

impl SlowLink {
    pub fn to(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let line = Arc::new(Mutex::new(Line { free_at: Instant::now(), bytes: 0, requests: String::new() }));
        let link = Self { url: format!("http://{}/", listener.local_addr()?), line: Arc::clone(&line) };
        spawn(move || -> Result<()> {
            for browser in listener.incoming() {
                let (browser, server) = (browser?, TcpStream::connect((Ipv4Addr::LOCALHOST, port))?);
                let (up, down) = (Arc::clone(&line), Arc::clone(&line));
                carry(browser.try_clone()?, server.try_clone()?, move |bytes| {
                    up.lock().expect("no holder panics").requests += &String::from_utf8_lossy(bytes);
                    ROUND_TRIP
                });
                carry(server, browser, move |bytes| {
                    let (mut line, now) = (down.lock().expect("no holder panics"), Instant::now());
                    line.bytes += bytes.len();
                    line.free_at = line.free_at.max(now) + Duration::from_secs_f64(bytes.len() as f64 / BYTES_A_SECOND);
                    line.free_at - now
                });
            }
            Ok(())
        });
        Ok(link)
    }

    /// That have come down, headers included.
    pub fn bytes(&self) -> usize {
        self.line.lock().expect("no holder panics").bytes
    }

    pub fn paths(&self) -> Vec<String> {
        let requests = &self.line.lock().expect("no holder panics").requests;
        requests.lines().filter_map(|line| Some(line.strip_prefix("GET ")?.split(' ').next()?.into())).collect()
    }
}

/// `delay` says how long each piece takes.
fn carry(mut from: TcpStream, mut to: TcpStream, delay: impl Fn(&[u8]) -> Duration + Send + 'static) {
    spawn(move || {
        let (mut piece, _) = ([0; 1 << 16], to.set_nodelay(true));
        while let Ok(length @ 1..) = from.read(&mut piece) {
            sleep(delay(&piece[..length]));
            if to.write_all(&piece[..length]).is_err() {
                break;
            }
        }
        drop(to.shutdown(Shutdown::Write));
    });
}
