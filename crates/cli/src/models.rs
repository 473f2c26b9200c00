//! Finds a model's file, making it first if it is a catalogue model, and loads it.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use twofold_core::catalogue::{CATALOGUE, Model};
use twofold_engine::convert::{Checkpoint, write_gguf};
use twofold_engine::{LoadOptions, LocalEngine, Runtime};
use twofold_interface::ModelInfo;

use crate::download::download;

fn folder() -> Result<PathBuf> {
    (std::env::var_os("TWOFOLD_MODELS").filter(|folder| !folder.is_empty()).map(PathBuf::from))
        .or_else(|| Some(dirs::cache_dir()?.join("twofold").join("models")))
        .context("there is no cache folder here; set TWOFOLD_MODELS to a folder for the models")
}

/// Also replaces a file of the wrong size.
pub fn fetch_all() -> Result<()> {
    CATALOGUE.all().try_for_each(|model| ensure(model, |bytes| bytes == model.bytes).map(drop))
}

fn ensure(model: &Model, is_usable: impl Fn(u64) -> bool) -> Result<PathBuf> {
    let path = folder()?.join(model.file_name());
    let is_there = || fs::metadata(&path).is_ok_and(|file| is_usable(file.len()));
    if !is_there() {
        let sources = folder()?.join("downloads");
        fs::create_dir_all(&sources).with_context(|| format!("cannot create {}", sources.display()))?;
        // Another process may be fetching the same model.
        let lock = File::create(sources.join(format!("{}.lock", model.id)))?;
        lock.lock()?;
        if !is_there() {
            make(model, &sources.join(&model.id), &path).with_context(|| format!("cannot fetch {}", model.name))?;
        }
    }
    Ok(path)
}

fn make(model: &Model, sources: &Path, path: &Path) -> Result<()> {
    fs::create_dir_all(sources)?;
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    eprintln!(
        "Downloading {} ({} MB)",
        model.name,
        model.files.values().map(|file| file.bytes).sum::<u64>() / 1_000_000
    );
    let fetch = |name: &str| {
        let url = format!("{}/{}/resolve/{}/{name}", hub.trim_end_matches('/'), model.repository, model.revision);
        download(&url, &model.files[name], &sources.join(name))
    };
    let checkpoint = Checkpoint {
        config: &fetch("config.json")?,
        tokenizer: &fetch("tokenizer.json")?,
        tokenizer_config: &fetch("tokenizer_config.json")?,
        weights: &fetch("model.safetensors")?,
    };
    eprintln!("Quantizing it into {}", path.display());
    let unfinished = sources.join(model.file_name());
    let mut output = BufWriter::new(File::create(&unfinished)?);
    write_gguf(&model.name, &checkpoint, &mut output)?;
    output.flush()?;
    fs::rename(unfinished, path)?;
    Ok(fs::remove_dir_all(sources)?)
}

pub fn load(id_or_path: &str, with_embedder: bool) -> Result<(LocalEngine, ModelInfo)> {
    let path = match CATALOGUE.chat_model(id_or_path) {
        Some(model) => ensure(model, |_| true)?,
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
        let path = ensure(&CATALOGUE.embedder, |_| true)?;
        runtime.load_embedder(&mut open(&path)?).with_context(|| cannot_load(&path))?;
    }
    let info = runtime.info().clone();
    if let Some(reason) = &info.stock_reason {
        eprintln!("This model runs on Candle's slower stock code, because {reason}.");
    }
    Ok((LocalEngine::new(runtime), info))
}
