//! `cargo xtask`. Each task first sets up whatever it is missing.

use std::net::Ipv4Addr;

use anyhow::Result;
use clap::Parser;
use xtask::server::{self, Server};
use xtask::{bench, checks, class, shell, site};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the site and serve it on loopback
    Serve {
        /// [default: 8080, or any free port if that is taken]
        #[arg(long)]
        port: Option<u16>,
        /// Serve a class too, on this computer's networks
        #[arg(long)]
        lan: bool,
    },
    /// Run the lints and all tests
    Test,
    /// Write the static site, with its models, to dist/
    Dist,
    /// Measure the quality of personalization, the Lab and the Stage, natively. It goes on from where it was stopped
    Eval {
        /// See `cargo xtask eval -- --help`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Measure speed and memory in Chromium
    Bench(bench::Options),
}

fn main() -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    match Task::parse() {
        Task::Serve { port, lan } => {
            site::build()?;
            runtime.block_on(serve(port, lan))
        }
        Task::Eval { options } => {
            site::fetch_models()?;
            shell::run(
                shell::command("cargo").args(["run", "--locked", "--package", "twofold-eval", "--"]).args(options),
            )
        }
        Task::Test => checks::run(),
        Task::Dist => site::build().map(|()| println!("The site is in {}", site::folder().display())),
        Task::Bench(options) => runtime.block_on(bench::run(options)),
    }
}

async fn serve(port: Option<u16>, is_for_class: bool) -> Result<()> {
    let address = if is_for_class { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
    let start = |port| Server::start_on(address, server::isolated(server::files(&site::folder())), port);
    let server = match start(port.unwrap_or(8080)).await {
        Err(_) if port.is_none() => start(0).await?,
        result => result?,
    };
    println!("Twofold is at {}", server.url);
    if is_for_class {
        println!("{}", class::announcement(&class::addresses()?, server.port)?);
    }
    std::future::pending().await
}
