//! Gets the catalogue's models, and puts them into a site as parts.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use twofold_catalogue::parts::{Manifest, PART_BYTES, Part};
use twofold_catalogue::{CATALOGUE, Model};
use twofold_weights::fetch::{self, Progress};

use crate::progress::step;
use crate::site::models_folder;

pub fn fetch_all() -> Result<()> {
    CATALOGUE.all().try_for_each(fetch)
}

/// Of the models that come on request, those among `names`. `all` names them all.
pub fn requested(names: &[String]) -> Result<Vec<&'static Model>> {
    let is_known =
        |name: &str| name == "all" || CATALOGUE.all().chain(CATALOGUE.on_request()).any(|model| model.id == name);
    if let Some(name) = names.iter().find(|name| !is_known(name)) {
        let ids: Vec<_> = CATALOGUE.on_request().iter().map(|model| model.id.as_str()).collect();
        bail!("{name} is not in the catalogue. On request it has {}", ids.join(", "));
    }
    Ok(CATALOGUE
        .on_request()
        .iter()
        .filter(|model| names.iter().any(|name| *name == model.id || name == "all"))
        .collect())
}

pub fn fetch(model: &Model) -> Result<()> {
    if fetch::is_fetched(model, &models_folder()) {
        return Ok(());
    }
    step(&format!("Fetching {}", model.name), |report| {
        let describe = |progress| match progress {
            Progress::Downloading { done, total } => format!("{} of {} MB", done / 1_000_000, total / 1_000_000),
            Progress::Quantizing => "quantizing".into(),
        };
        fetch::fetch(model, &models_folder(), &|progress| report(describe(progress))).map(drop)
    })
}

/// Fetches the model if need be. Its manifest is written last, so a site that has that has it all.
pub(crate) fn publish(model: &Model, site: &Path) -> Result<()> {
    fetch(model)?;
    let (source, manifest_path) = (models_folder().join(model.file_name()), site.join(Manifest::path(&model.id)));
    let is_current = || -> Result<bool> {
        let is_whole =
            |part: &Part| fs::metadata(site.join(part.path(&model.id))).is_ok_and(|file| file.len() == part.bytes);
        let is_newer = fs::metadata(&manifest_path)?.modified()? > fs::metadata(&source)?.modified()?;
        Ok(is_newer && Manifest::read(&fs::read_to_string(&manifest_path)?)?.parts.iter().all(is_whole))
    };
    if is_current().unwrap_or(false) {
        return Ok(());
    }
    let output = manifest_path.parent().context("a manifest has no folder")?;
    if output.exists() {
        fs::remove_dir_all(output)?;
    }
    fs::create_dir_all(output)?;
    let (mut file, mut bytes, mut parts) = (File::open(&source)?, Vec::new(), Vec::new());
    while file.by_ref().take(PART_BYTES as u64).read_to_end(&mut bytes)? > 0 {
        let part = Part::of(&bytes);
        fs::write(site.join(part.path(&model.id)), &bytes)?;
        parts.push(part);
        bytes.clear();
    }
    Ok(fs::write(&manifest_path, serde_json::to_string(&Manifest::new(parts))?)?)
}
