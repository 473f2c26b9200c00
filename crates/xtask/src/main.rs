//! `cargo xtask`. Each task first sets up whatever it is missing.

use std::net::Ipv4Addr;

use anyhow::Result;
use clap::Parser;
use tokio::runtime::Runtime;
use twofold_catalogue::{CATALOGUE, Model};
use xtask::preview::{self, Preview};
use xtask::progress::announce;
use xtask::server::{self, Server};
use xtask::{checks, class, models, python, shell, site};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build what one visit needs, and serve it on loopback
    Serve {
        /// [default: 8080, or any free port if that is taken]
        #[arg(long)]
        port: Option<u16>,
        /// Build everything, and serve a class too, on this computer's networks
        #[arg(long)]
        lan: bool,
        #[command(flatten)]
        more: MoreModels,
    },
    /// Run the lints and all tests
    Test,
    /// Lay out the code with rustfmt, leptosfmt and Ruff
    Format,
    /// Write the static site, with its models, to dist/
    Dist(MoreModels),
    /// Measure the quality of personalization, the Lab and the Stage, natively. It goes on from where it was stopped
    Eval {
        /// See `cargo xtask eval -- --help`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Remake the recordings that play while there is no model, where they are stale
    Record {
        /// Remake all, as after a change to the kernels, the sampler or the guard
        #[arg(long)]
        all: bool,
    },
    /// Remake the trained files in public/trained, with PyTorch. On two cores that takes over an hour
    Train {
        /// Only these, such as limits or smollm2-135m-profile
        names: Vec<String>,
    },
    /// Make an adapter that plays a character with no prompt, from its card and its chat logs
    #[command(disable_help_flag = true)]
    Tune {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Measure speed and memory in Chromium
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<String>,
    },
}

#[derive(clap::Args)]
struct MoreModels {
    /// Also offer these larger models: smollm2-1.7b, which is a download of 3.4 GB
    #[arg(long, value_name = "IDS", value_delimiter = ',', num_args = 0.., default_missing_value = "all")]
    models: Vec<String>,
}

fn main() -> Result<()> {
    let run = |package: &str, options: Vec<String>| {
        shell::run(shell::command("cargo").args(["run", "--locked", "--package", package, "--"]).args(options))
    };
    match Task::parse() {
        Task::Serve { port, lan, more } => serve(port, lan, &models::requested(&more.models)?),
        Task::Test => checks::run(),
        Task::Format => checks::format(),
        Task::Dist(more) => site::build_with(&models::requested(&more.models)?)
            .map(|()| println!("The site is in {}", site::folder().display())),
        Task::Eval { options } => {
            let named =
                CATALOGUE.on_request().iter().filter(|model| options.iter().any(|option| option.ends_with(&model.id)));
            CATALOGUE.all().chain(named).try_for_each(models::fetch)?;
            run("twofold-eval", options)
        }
        Task::Record { all } => models::fetch_all().and_then(|()| run("twofold-eval", vec![format!("--record={all}")])),
        Task::Train { names } => python::train(&names),
        Task::Tune { options } => python::tune(&options),
        Task::Bench { options } => run("twofold-harness", options),
    }
}

fn serve(port: Option<u16>, is_for_class: bool, requested: &[&'static Model]) -> Result<()> {
    let preview = (!is_for_class && !preview::is_needless()).then(|| Preview::build_with(requested)).transpose()?;
    let files = match &preview {
        Some(preview) => preview.files(),
        None => site::build_with(requested).map(|()| server::files(&site::folder()))?,
    };
    let (runtime, address) = (Runtime::new()?, if is_for_class { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST });
    let start = |port| runtime.block_on(Server::start_on(address, server::isolated(files.clone()), port));
    let server = match start(port.unwrap_or(8080)) {
        Err(_) if port.is_none() => start(0)?,
        result => result?,
    };
    println!("Twofold is at {}", server.url);
    if is_for_class {
        println!("{}", class::announcement(&class::addresses()?, server.port)?);
    }
    if let Some(preview) = preview {
        if let Err(error) = preview.complete() {
            announce(&format!("The engines so far stay, since the next could not be built: {error:#}"));
        }
        // The steps since have pushed it off the screen.
        announce(&format!("Still serving at {}", server.url));
    }
    runtime.block_on(std::future::pending())
}
