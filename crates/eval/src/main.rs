//! The figures in `docs/personalization.md`, `docs/lab.md` and `docs/stage.md`. Run it with `cargo xtask eval`.

mod choices;
mod instruments;
mod journal;
mod replies;
mod selection;
mod suites;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde::de::DeserializeOwned;
use twofold_catalogue::CATALOGUE;
use twofold_engine::{LoadOptions, LocalEngine, Runtime};

use journal::Journal;
use suites::{Bench, Method, Verdict};

const SUITES: [&str; 4] = ["choices", "personality", "instruments", "replies"];

#[derive(Parser)]
#[command(bin_name = "cargo xtask eval --")]
struct Options {
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    /// Only the files of cases, or the suites (choices, personality, instruments, replies), whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Leave out the methods that Twofold's is compared with
    #[arg(long)]
    no_baselines: bool,
    /// A folder of cases. A file's name starts with profile, general or learning
    #[arg(long, default_value = "crates/eval/cases")]
    cases: PathBuf,
    /// A folder with ipip50.csv and convai2_valid_500.jsonl, which the project does not hold
    #[arg(long, default_value = "../shared/data")]
    data: PathBuf,
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let cases = serde_json::Deserializer::from_reader(std::io::BufReader::new(File::open(path)?)).into_iter();
    cases.collect::<Result<_, _>>().with_context(|| format!("cannot read {}", path.display()))
}

fn report(name: &str, verdicts: &[Verdict], shows_failures: bool) {
    let passed = verdicts.iter().filter(|verdict| verdict.is_ok()).count();
    println!("{name}: {passed} of {} ({:.0}%)", verdicts.len(), 100.0 * passed as f64 / verdicts.len().max(1) as f64);
    verdicts
        .iter()
        .filter_map(|verdict| verdict.as_ref().err())
        .filter(|_| shows_failures)
        .for_each(|failure| println!("    {failure}"));
}

fn main() -> Result<()> {
    let options = Options::parse();
    let model = CATALOGUE.chat_model(&options.model).context("the evaluation takes a catalogue model")?;
    let open = |name: String| File::open(Path::new("models").join(name)).context("run this with cargo xtask eval");
    let mut runtime = Runtime::load(&mut open(model.file_name())?, LoadOptions::default(), &mut |_| {})?;
    runtime.load_embedder(&mut open(CATALOGUE.embedder.file_name())?)?;
    let journal = Path::new("target/eval").join(format!("{}.jsonl", model.id));
    let bench = Bench::new(Journal::open(LocalEngine::new(runtime), &journal)?);

    let mut files: Vec<_> = std::fs::read_dir(&options.cases)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    files.sort();
    let names: Vec<_> = files.iter().filter_map(|path| path.file_stem()?.to_str()).chain(SUITES).collect();
    let is_wanted = |name: &str| selection::selects(&options.only, name);
    ensure!(names.iter().any(|name| is_wanted(name)), "--only matches none of {}", names.join(", "));
    futures::executor::block_on(async {
        for (path, name) in files
            .iter()
            .filter_map(|path| Some((path, path.file_stem()?.to_str()?)))
            .filter(|(_, name)| is_wanted(name))
        {
            if name.starts_with("profile") {
                for method in
                    Method::ALL.into_iter().filter(|&method| method == Method::Twofold || !options.no_baselines)
                {
                    report(
                        &format!("{name}, {method:?}"),
                        &bench.profile(&read(path)?, method).await?,
                        method == Method::Twofold,
                    );
                }
            } else if name.starts_with("general") {
                let profiles = read(&options.cases.join("profile-sample.jsonl"))
                    .or_else(|_| read(&options.cases.join("profile.jsonl")))?;
                report(&format!("{name}, given no fact"), &bench.general(&read(path)?, &profiles).await?, false);
            } else if name.starts_with("learning") {
                report(name, &bench.learning(&read(path)?).await?, true);
            }
        }
        let public = |name: &str| {
            let path = options.data.join(name);
            path.exists().then_some(path).or_else(|| {
                println!("skipped: {name} is not in {}", options.data.display());
                None
            })
        };
        let cases = |name: &str| read::<serde_json::Value>(&options.cases.join(name)).map(|mut all| all.remove(0));
        if is_wanted("choices") {
            choices::run(&bench.engine, &cases("choices.json")?).await?;
        }
        if is_wanted("personality") {
            let ipip = public("ipip50.csv").map(std::fs::read_to_string).transpose()?;
            instruments::personality(&bench.engine, &cases("poles.json")?, &cases("people.json")?, ipip.as_deref())
                .await?;
        }
        if is_wanted("instruments") {
            instruments::examples(&bench.engine).await?;
        }
        if is_wanted("replies")
            && let Some(path) = public("convai2_valid_500.jsonl")
        {
            replies::run(&bench.engine, &read(&path)?).await?;
        }
        Ok(())
    })
}
