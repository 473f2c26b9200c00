//! The `twofold` command: the page's core and engine, run natively.

mod ask;
mod convert;
mod grid;
mod inputs;
mod learn;
mod models;
mod personality;
mod rank;
mod score;
mod shaping;
mod stage;
mod vector;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "twofold", version, about = "Role-play and personalization side by side, on a small local model")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    model: models::Chosen,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Send one message to several panes
    Ask(ask::Ask),
    /// Give the log-probability of each token of some continuations
    Score(score::Score),
    /// Suggest the lasting facts that a message states about its writer
    Learn(learn::Learn),
    /// Order items for a profile
    Rank(rank::Rank),
    /// Print a character card as V3 JSON, or write it in another format
    Convert(convert::Convert),
    /// Measure a character's Big Five traits against the plain model
    Personality(personality::Personality),
    /// Make a persona vector, from a character or from two descriptions
    Vector(vector::Vector),
    /// Run test messages through several prompts, and count the checks that pass
    Grid(grid::Grid),
    /// Play a scenario with several characters
    Stage(stage::Stage),
    /// Download and quantize the catalogue's models now, instead of on first use. It leaves out smollm2-1.7b
    Fetch,
}

fn main() -> ExitCode {
    let Arguments { command, model, json } = Arguments::parse();
    let output = &mut std::io::stdout().lock();
    let result = futures::executor::block_on(async {
        match command {
            Command::Ask(ask) => ask.run(&model, json, output).await,
            Command::Score(score) => score.run(&model, json, output).await,
            Command::Learn(learn) => learn.run(json, output).await,
            Command::Rank(rank) => rank.run(json, output).await,
            Command::Convert(convert) => convert.run(json, output),
            Command::Personality(personality) => personality.run(&model, json, output).await,
            Command::Vector(vector) => vector.run(&model, json, output).await,
            Command::Grid(grid) => grid.run(&model, json, output).await,
            Command::Stage(stage) => stage.run(&model, json, output).await,
            Command::Fetch => models::fetch_all(),
        }
    });
    match result {
        // A closed pipe means that the reader has all it wants.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) =>
        {
            eprintln!("twofold: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Text must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "")
}
