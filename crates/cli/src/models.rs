//! Finds a model's file, making it first if it is a catalogue model, and loads it.

use std::cell::Cell;
use std::fs::File;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use include_dir::{Dir, include_dir};
use indicatif::{ProgressBar, ProgressStyle};
use twofold_catalogue::add_ons::{self, Trained};
use twofold_catalogue::{CATALOGUE, Model};
use twofold_core::domain::profile::Profile;
use twofold_core::personalize::retrieval::needs_multilingual;
use twofold_engine::{LoadOptions, LocalEngine, Runtime};
use twofold_interface::ModelInfo;
use twofold_interface::placement::Wish;
use twofold_weights::fetch::{self, Progress};

fn folder() -> Result<PathBuf> {
    (std::env::var_os("TWOFOLD_MODELS").filter(|folder| !folder.is_empty()).map(PathBuf::from))
        .or_else(|| Some(dirs::cache_dir()?.join("twofold").join("models")))
        .context("there is no cache folder here; set TWOFOLD_MODELS to a folder for the models")
}

/// Also replaces a file of the wrong size.
pub fn fetch_all() -> Result<()> {
    CATALOGUE.all().try_for_each(|model| fetch_one(model).map(drop))
}

fn fetch_one(model: &Model) -> Result<PathBuf> {
    let (folder, bar) = (folder()?, std::cell::OnceCell::new());
    let style = ProgressStyle::with_template("{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left")?;
    fetch::fetch(model, &folder, &|progress| match progress {
        Progress::Downloading { done, total } => {
            let start = || {
                eprintln!("Downloading {} ({} MB)", model.name, total / 1_000_000);
                ProgressBar::new(total).with_style(style.clone())
            };
            bar.get_or_init(start).set_position(done);
        }
        Progress::Quantizing => {
            bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
            eprintln!("Quantizing it into {}", folder.join(model.file_name()).display());
        }
    })
}

/// A file that is there already is the user's to judge, whatever its size.
fn find(model: &Model) -> Result<PathBuf> {
    let path = folder()?.join(model.file_name());
    if path.exists() { Ok(path) } else { fetch_one(model) }
}

fn cannot_load(path: &Path) -> String {
    format!("cannot load {}", path.display())
}

fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| cannot_load(path))
}

/// The trained files are built in, so that a copy of the command needs no checkout.
static TRAINED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../public/trained");

fn attach_trained(runtime: &mut Runtime, Trained { name, path, .. }: Trained) -> Result<()> {
    let file = Path::new(&path).file_name().and_then(|name| TRAINED.get_file(name));
    Ok(runtime.attach(name, &mut Cursor::new(file.with_context(|| format!("{path} is not built in"))?.contents()))?)
}

/// What a command needs besides a chat model.
#[derive(Clone, Copy)]
pub enum Needs<'a> {
    Nothing,
    Embedder,
    /// All that reads a profile, and the multilingual embedder if this one needs it.
    Judges(&'a Profile),
}

fn add(runtime: &mut Runtime, needs: Needs) -> Result<()> {
    if !matches!(needs, Needs::Nothing) {
        let path = find(&CATALOGUE.embedder)?;
        runtime.load_embedder(&mut open(&path)?).with_context(|| cannot_load(&path))?;
    }
    let Needs::Judges(profile) = needs else { return Ok(()) };
    for model in CATALOGUE.encoders.iter().chain(needs_multilingual(profile).then_some(&CATALOGUE.multilingual)) {
        let path = find(model)?;
        runtime.attach(&model.id, &mut open(&path)?).with_context(|| cannot_load(&path))?;
    }
    add_ons::trained(None).try_for_each(|judge| attach_trained(runtime, judge))
}

/// An engine with no chat model.
pub fn load_judges(profile: &Profile) -> Result<LocalEngine> {
    let mut runtime = Runtime::default();
    add(&mut runtime, Needs::Judges(profile))?;
    Ok(LocalEngine::new(runtime))
}

#[derive(clap::Args)]
pub struct Chosen {
    /// A catalogue id (smollm2-360m, smollm2-135m, smollm2-1.7b) or the path of a GGUF file
    #[arg(long = "model", id = "model", value_name = "MODEL", global = true, default_value = "smollm2-360m")]
    pub name: String,
    /// Where the chat model runs. With auto, on whichever is faster in a trial
    #[arg(long, global = true, default_value = "cpu", value_parser = wishes())]
    device: Wish,
}

fn wishes() -> impl TypedValueParser<Value = Wish> {
    PossibleValuesParser::new(Wish::ALL.map(Wish::name)).map(|name| Wish::named(&name).expect("it is one of them"))
}

/// `--device gpu` fails where it cannot start there. Whatever happens later, the CPU goes on.
async fn load_placed(path: &Path, wish: Wish) -> Result<Runtime> {
    let (own_path, was_opened) = (path.to_owned(), Cell::new(false));
    let open = move || {
        if was_opened.replace(true) {
            eprintln!("The GPU failed, so the CPU takes over.");
        }
        File::open(&own_path)
    };
    let loaded = Runtime::load_placed(open, LoadOptions::default(), wish, |_| {}).await;
    let runtime = loaded.with_context(|| cannot_load(path))?;
    let placement = runtime.placement().context("the model is nowhere")?;
    match (placement.is_on_gpu(), wish) {
        (true, _) => eprintln!("It runs on {}.", placement.adapter.unwrap_or_default()),
        (false, Wish::Gpu) => bail!("cannot use the GPU, because {}. Leave out --device gpu", placement.reason),
        (false, _) => eprintln!("It runs on the CPU, because {}.", placement.reason),
    }
    Ok(runtime)
}

/// A catalogue model comes with its adapters and vectors.
pub async fn load(Chosen { name: id_or_path, device }: &Chosen, needs: Needs<'_>) -> Result<(LocalEngine, ModelInfo)> {
    let path = match CATALOGUE.chat_model(id_or_path) {
        Some(model) => find(model)?,
        None if Path::new(id_or_path).exists() => id_or_path.into(),
        None => {
            let ids: Vec<_> =
                CATALOGUE.chat.iter().chain(CATALOGUE.on_request()).map(|model| model.id.as_str()).collect();
            bail!("{id_or_path} is neither a file nor a catalogue model. The catalogue has {}", ids.join(", "));
        }
    };
    // The trial must time the CPU with all its threads.
    twofold_engine::start_threads();
    let mut runtime = match device {
        Wish::Cpu => {
            Runtime::load(&mut open(&path)?, LoadOptions::default(), &mut |_| {}).with_context(|| cannot_load(&path))?
        }
        _ => load_placed(&path, *device).await?,
    };
    let adapter = add_ons::trained(CATALOGUE.chat_model(id_or_path)).find(|file| file.name == add_ons::PROFILE);
    // The user may have put another file in the catalogue model's place.
    if let Some(Err(error)) = adapter.map(|adapter| attach_trained(&mut runtime, adapter)) {
        eprintln!("The profile adapter is left out. {error}");
    }
    // They are small. One that does not fit is missed only when it is asked for, which then says so.
    for file in CATALOGUE.chat_model(id_or_path).into_iter().flat_map(add_ons::on_demand) {
        drop(attach_trained(&mut runtime, file));
    }
    add(&mut runtime, needs)?;
    let info = runtime.info().clone();
    if let Some(reason) = &info.stock_reason {
        eprintln!("This model runs on Candle's slower stock code, because {reason}.");
    }
    Ok((LocalEngine::new(runtime), info))
}
