//! Makes a catalogue model's file in a folder, unless it is there.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use twofold_catalogue::Model;

use crate::convert::{Checkpoint, write_quantized};
use crate::download::{Source, download};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// In bytes, over all of the model's files.
    Downloading {
        done: u64,
        total: u64,
    },
    Quantizing,
}

pub fn is_fetched(model: &Model, folder: &Path) -> bool {
    fs::metadata(folder.join(model.file_name())).is_ok_and(|file| file.len() == model.bytes)
}

/// Returns the file's path. One of the wrong size is replaced.
pub fn fetch(model: &Model, folder: &Path, progress: &dyn Fn(Progress)) -> Result<PathBuf> {
    let path = folder.join(model.file_name());
    if !is_fetched(model, folder) {
        let downloads = folder.join("downloads");
        fs::create_dir_all(&downloads).with_context(|| format!("cannot create {}", downloads.display()))?;
        // Another process may be fetching the same model.
        let lock = File::create(downloads.join(format!("{}.lock", model.id)))?;
        lock.lock()?;
        if !is_fetched(model, folder) {
            make(model, &downloads.join(&model.id), &path, progress)
                .with_context(|| format!("cannot fetch {}", model.name))?;
        }
    }
    Ok(path)
}

fn make(model: &Model, downloads: &Path, path: &Path, progress: &dyn Fn(Progress)) -> Result<()> {
    fs::create_dir_all(downloads)?;
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let token = std::env::var("HF_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let (before, total) = (Cell::new(0), model.files.values().map(|file| file.bytes).sum());
    progress(Progress::Downloading { done: 0, total });
    let get = |name: &str| {
        let url = format!("{}/{}/resolve/{}/{name}", hub.trim_end_matches('/'), model.repository, model.revision);
        let (file, start) = (&model.files[name], before.get());
        before.set(start + file.bytes);
        let source = Source { url: &url, token: token.as_deref().map(str::trim), expected: file };
        let progress = |done| progress(Progress::Downloading { done: start + done, total });
        download(&source, &downloads.join(name), &progress, &std::thread::sleep).map(|()| downloads.join(name))
    };
    let read = |name: &str| anyhow::Ok(fs::read(get(name)?)?);
    let checkpoint = Checkpoint {
        config: &read("config.json")?,
        tokenizer: &read("tokenizer.json")?,
        tokenizer_config: &read("tokenizer_config.json")?,
        weights: &[],
    };
    let weights = File::open(get("model.safetensors")?)?;
    let quantization = serde_json::from_value(model.quantization().into())?;
    progress(Progress::Quantizing);
    let unfinished = downloads.join(model.file_name());
    write_quantized(&model.name, &checkpoint, weights, quantization, &mut File::create(&unfinished)?)?;
    fs::rename(unfinished, path)?;
    Ok(fs::remove_dir_all(downloads)?)
}
