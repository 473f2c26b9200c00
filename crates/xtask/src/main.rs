//! `cargo xtask`. Each task first sets up whatever it is missing.

use anyhow::Result;
use clap::Parser;
use xtask::server::{self, Server};
use xtask::{bench, checks, site};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the site and serve it on loopback
    Serve {
        /// [default: 8080, or any free port if that is taken]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Run the lints and all tests
    Test,
    /// Write the static site, with its models, to dist/
    Dist,
    /// Measure speed and memory in Chromium
    Bench(bench::Options),
}

fn main() -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    match Task::parse() {
        Task::Serve { port } => {
            site::build()?;
            runtime.block_on(serve(port))
        }
        Task::Test => checks::run(),
        Task::Dist => site::build().map(|()| println!("The site is in {}", site::folder().display())),
        Task::Bench(options) => runtime.block_on(bench::run(options)),
    }
}

async fn serve(port: Option<u16>) -> Result<()> {
    let start = |port| Server::start(server::isolated(server::files(&site::folder())), port);
    let server = match start(port.unwrap_or(8080)).await {
        Err(_) if port.is_none() => start(0).await?,
        result => result?,
    };
    println!("Twofold is at {}", server.url);
    std::future::pending().await
}
