//! Finds a model's file, making it first if it is a catalogue model, and loads it.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use twofold_catalogue::{CATALOGUE, Model};
use twofold_engine::{LoadOptions, LocalEngine, Runtime};
use twofold_interface::ModelInfo;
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

pub fn load(id_or_path: &str, with_embedder: bool) -> Result<(LocalEngine, ModelInfo)> {
    let path = match CATALOGUE.chat_model(id_or_path) {
        Some(model) => find(model)?,
        None if Path::new(id_or_path).exists() => id_or_path.into(),
        None => {
            let ids: Vec<_> = CATALOGUE.chat.iter().map(|model| model.id.as_str()).collect();
            bail!("{id_or_path} is neither a file nor a catalogue model. The catalogue has {}", ids.join(", "));
        }
    };
    let cannot_load = |path: &Path| format!("cannot load {}", path.display());
    let open = |path: &Path| File::open(path).with_context(|| cannot_load(path));
    let mut runtime =
        Runtime::load(&mut open(&path)?, LoadOptions::default(), &mut |_| {}).with_context(|| cannot_load(&path))?;
    if with_embedder {
        let path = find(&CATALOGUE.embedder)?;
        runtime.load_embedder(&mut open(&path)?).with_context(|| cannot_load(&path))?;
    }
    let info = runtime.info().clone();
    if let Some(reason) = &info.stock_reason {
        eprintln!("This model runs on Candle's slower stock code, because {reason}.");
    }
    Ok((LocalEngine::new(runtime), info))
}
