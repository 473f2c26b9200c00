//! The figures in `docs/personalization.md`, `docs/lab.md`, `docs/ways.md`, `docs/stage.md` and `docs/worlds.md`. Run it with `cargo xtask eval`.

mod answers;
mod bench;
mod choices;
#[cfg(test)]
mod floors;
mod instruments;
mod journal;
mod learning;
mod profiles;
mod ranking;
mod recording;
mod replies;
mod scenes;
mod selection;
mod ways;
mod worlds;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use futures::{StreamExt, TryStreamExt};
use twofold_catalogue::CATALOGUE;

use bench::{Bench, Verdict, passed, read};
use profiles::{Answered, Way};
use scenes::Spoken;

const JOURNAL: &str = "target/eval";
const UNJUDGED: &str = "no judges";
const SUITES: [&str; 8] =
    ["choices", "workshop", "personality", "instruments", "replies", "three-ways", "vectors", "sliders"];

#[derive(Parser)]
#[command(bin_name = "cargo xtask eval --")]
struct Options {
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    /// Only the files of cases, or the suites (choices, workshop, personality, instruments, replies, three-ways, vectors, sliders), whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Leave out the methods that Twofold's is compared with
    #[arg(long)]
    no_baselines: bool,
    /// Only these ways of answering the profile cases
    #[arg(long, value_delimiter = ',')]
    ways: Vec<Way>,
    /// A folder of cases. A file's name starts with profile, general, learning, options, recall, films, languages, scenes, shop, suits, website, diary, booking or answers
    #[arg(long, default_value = "crates/eval/cases")]
    cases: PathBuf,
    /// A folder with ipip50.csv and convai2_valid_500.jsonl, which the project does not hold
    #[arg(long, default_value = "../shared/data")]
    data: PathBuf,
    /// For cargo xtask record: remake the stale recordings, or with “true” all of them, and measure nothing
    #[arg(long, hide = true)]
    record: Option<bool>,
}

/// The failures of a blind file are never shown, so that nothing is tuned to them.
fn report(name: &str, verdicts: &[Verdict], shows_failures: bool) {
    if !verdicts.is_empty() {
        let (passed, all) = (passed(verdicts), verdicts.len());
        println!("{name}: {passed} of {all} ({:.0}%)", 100.0 * passed as f64 / all as f64);
    }
    let failures = verdicts.iter().filter_map(|verdict| verdict.as_ref().err());
    let shows_failures = shows_failures && !name.contains("-blind") && !name.contains(UNJUDGED);
    failures.filter(|_| shows_failures).for_each(|failure| println!("    {failure}"));
}

fn report_retrieval(name: &str, (right, only): (Vec<Verdict>, Vec<Verdict>)) {
    report(&format!("{name}, given the right fact"), &right, true);
    report(&format!("{name}, given no other"), &only, true);
}

async fn run_profiles(bench: &Bench, options: &Options, path: &Path, name: &str) -> Result<()> {
    let cases = read(path)?;
    let is_wanted = |way: &&Way| match options.ways.as_slice() {
        [] => **way == Way::Twofold || !options.no_baselines,
        ways => ways.contains(way),
    };
    for &way in Way::value_variants().iter().filter(is_wanted) {
        let answers = bench.answers(&cases, way).await?;
        let fits: Vec<_> = answers.iter().map(Answered::fits).collect::<Result<_>>()?;
        report(&format!("{name}, {way:?}"), &fits, way == Way::Twofold);
        let keeps: Vec<_> = answers.iter().filter_map(Answered::keeps_limit).collect::<Result<_>>()?;
        report(&format!("{name}, {way:?}, keeps the limit"), &keeps, false);
        // Word lists miss much, so the replies are there to be read too.
        let lines: String = answers
            .iter()
            .map(|answer| format!("{}\t{}\n", answer.line(), serde_json::json!(answer.reply.guarding)))
            .collect();
        std::fs::write(Path::new(JOURNAL).join(format!("{name}-{}-{way:?}.tsv", options.model)), lines)?;
    }
    Ok(())
}

/// The suites in which no reply is written. `title` heads their figures.
async fn run_judged(bench: &Bench, options: &Options, path: &Path, name: &str, title: &str) -> Result<()> {
    match name.split('-').next() {
        Some("profile") => report_retrieval(title, bench.retrievals(&read(path)?).await?),
        Some("general") => {
            let profiles = read(&options.cases.join("profile-sample.jsonl"))
                .or_else(|_| read(&options.cases.join("profile.jsonl")))?;
            report(&format!("{title}, given no fact"), &bench.general(&read(path)?, &profiles).await?, false);
        }
        Some("learning") => report(title, &bench.learning(&read(path)?).await?, true),
        Some("recall") => report(title, &bench.recall(&read(path)?).await?, true),
        Some("options") => {
            report(&format!("{title}, right option first"), &bench.options(&read(path)?).await?, true);
            report_retrieval(title, bench.preferences(&read(path)?).await?);
        }
        Some("films") => {
            let genres = read(&options.cases.join(format!("{}.json", name.replace("films", "genres"))))?.remove(0);
            println!("{title}, NDCG@10 with genres: {:.1}", bench.films(&read(path)?, &genres).await?);
            println!("{title}, NDCG@10 by titles alone: {:.1}", bench.films(&read(path)?, &Default::default()).await?);
        }
        _ => {}
    }
    Ok(())
}

async fn run_file(bench: &Bench, options: &Options, path: &Path, name: &str) -> Result<()> {
    run_judged(bench, options, path, name, name).await?;
    if !options.no_baselines {
        run_judged(&bench.unjudged(), options, path, name, &format!("{name}, {UNJUDGED}")).await?;
    }
    match name.split('-').next() {
        Some("profile") => run_profiles(bench, options, path, name).await?,
        Some(world @ ("shop" | "website" | "diary" | "booking")) => {
            worlds::tasks(bench, world, name, &read(path)?, !options.no_baselines).await?;
        }
        Some("suits") => worlds::suits(bench, name, &read(path)?, !options.no_baselines).await?,
        Some("answers") => answers::run(&bench.engine, name, &read(path)?, !options.no_baselines).await?,
        Some("scenes") => {
            let cases: Vec<scenes::Case> = read(path)?;
            // A few at once are quicker, and their conversations still fit in the cache.
            let scenes = futures::stream::iter(&cases).map(|case| bench.scene(case)).buffered(4);
            let spoken: Vec<_> = scenes.try_concat().await?;
            let verdicts: Vec<_> = spoken.iter().map(Spoken::keeps_to_itself).collect::<Result<_>>()?;
            report(&format!("{name}, has words and speaks for nobody else"), &verdicts, true);
            let lines: String = spoken.iter().map(|own| own.line() + "\n").collect();
            std::fs::write(Path::new(JOURNAL).join(format!("{name}-{}.jsonl", options.model)), lines)?;
        }
        Some("languages") => {
            let model = CATALOGUE.chat_model(&options.model).context("no such model")?;
            let multilingual = Bench::open(model, true, Path::new(JOURNAL))?;
            report_retrieval(&format!("{name}, English embedder"), bench.retrievals(&read(path)?).await?);
            report_retrieval(&format!("{name}, multilingual embedder"), multilingual.retrievals(&read(path)?).await?);
        }
        _ => {}
    }
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(is_all) = options.record {
        return futures::executor::block_on(recording::run(is_all));
    }
    let model = CATALOGUE.chat_model(&options.model).context("the evaluation takes a catalogue model")?;
    let bench = Bench::open(model, false, Path::new(JOURNAL))?;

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
            run_file(&bench, &options, path, name).await?;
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
        if is_wanted("workshop") {
            worlds::workshop(&bench, !options.no_baselines).await?;
        }
        if is_wanted("personality") {
            let ipip = public("ipip50.csv").map(std::fs::read_to_string).transpose()?;
            instruments::personality(&bench.engine, &cases("poles.json")?, &cases("people.json")?, ipip.as_deref())
                .await?;
        }
        if is_wanted("instruments") {
            instruments::examples(&bench.engine).await?;
        }
        let voices = || read::<ways::Cases>(&options.cases.join("voices-blind.json")).map(|mut all| all.remove(0));
        if is_wanted("three-ways") {
            ways::three_ways(&bench.engine, &voices()?).await?;
        }
        if is_wanted("vectors") {
            ways::vectors(&bench.engine, &voices()?).await?;
        }
        if is_wanted("sliders") {
            let inventories = public("ipip50.csv").into_iter().chain([options.cases.join("inventory-blind.csv")]);
            ways::sliders(&bench.engine, &voices()?.messages, &Vec::from_iter(inventories)).await?;
        }
        if is_wanted("replies")
            && let Some(path) = public("convai2_valid_500.jsonl")
        {
            replies::run(&bench.engine, &read(&path)?).await?;
        }
        Ok(())
    })
}
