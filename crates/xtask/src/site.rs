//! Assembles `dist/`: the page, one folder of code that is named by its hash, and the models in parts.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use twofold_core::catalogue::{CATALOGUE, Model};
use twofold_core::parts::{Manifest, PART_BYTES, Part};
use walkdir::WalkDir;

use crate::shell::{announce, command, root, run};
use crate::toolchain::Toolchain;
use crate::wasm::Module;

/// `index.html` names the code's folder so; the site adds the hash. A page that is already open
/// can then never meet a newer worker, and no cache can mix two versions.
const CODE: &str = "app";
const PLAIN_FILES: [&str; 7] = [
    "public/start.js",
    "public/offline.js",
    "public/icon.svg",
    "public/icon-512.png",
    "public/styles",
    "crates/worker/worker.js",
    "crates/worker/helper.js",
];
/// These keep their addresses from version to version, and name the code's folder.
const ROOT_FILES: [&str; 3] = ["index.html", "public/manifest.webmanifest", "crates/worker/service-worker.js"];

pub fn folder() -> PathBuf {
    root().join("dist")
}

pub fn models_folder() -> PathBuf {
    root().join("models")
}

/// The name of the folder that holds the code of the site as last built.
pub fn code_folder() -> Result<String> {
    let missing = "the site is not built: run cargo xtask dist";
    let mut names =
        fs::read_dir(folder()).context(missing)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names.find(|name| name.starts_with(CODE)).context(missing)
}

pub fn build() -> Result<()> {
    let toolchain = Toolchain::get()?;
    fetch_models()?;
    let mut sources: Vec<_> = PLAIN_FILES.iter().map(|file| root().join(file)).collect();
    for module in Module::ALL {
        sources.push(module.build(&toolchain)?);
    }

    while let Ok(old) = code_folder() {
        fs::remove_dir_all(folder().join(old))?;
    }
    let code = format!(
        "{CODE}-{}",
        &fingerprint(sources.iter().cloned().chain(ROOT_FILES.map(|file| root().join(file))))?[..12]
    );
    for source in &sources {
        for file in files(source)? {
            let copy =
                folder().join(&code).join(file.strip_prefix(source.parent().context("a source has no folder")?)?);
            fs::create_dir_all(copy.parent().context("a copy has no folder")?)?;
            fs::copy(file, copy)?;
        }
    }
    let (page, engine) = code_files()?;
    let page = [String::new(), "manifest.webmanifest".into()].into_iter().chain(page).collect::<Vec<_>>();
    let build = serde_json::json!({ "code": code, "page": page, "engine": engine }).to_string();
    for file in ROOT_FILES {
        let text = fs::read_to_string(root().join(file))?.replace(&format!("\"{CODE}/"), &format!("\"{code}/"));
        let name = Path::new(file).file_name().context("a file has no name")?;
        fs::write(folder().join(name), text.replace("\"BUILD_JSON\"", &serde_json::to_string(&build)?))?;
    }
    CATALOGUE.all().try_for_each(split)
}

/// The paths in the site of the page's code, and of the engine's, which loads only with a model.
fn code_files() -> Result<(Vec<String>, Vec<String>)> {
    let paths = files(&folder().join(code_folder()?))?.into_iter();
    let paths = paths.filter_map(|path| Some(path.strip_prefix(folder()).ok()?.to_str()?.replace('\\', "/")));
    Ok(paths.partition(|path| !["/engine", "/worker.js", "/helper.js"].iter().any(|part| path.contains(part))))
}

fn compressed(path: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    flate2::read::GzEncoder::new(File::open(folder().join(path))?, flate2::Compression::best())
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// All that a first visit fetches before a model, under gzip.
pub fn page_bytes() -> Result<u64> {
    let root_files = ROOT_FILES.map(|file| file.rsplit('/').next().unwrap_or(file).to_owned());
    code_files()?.0.iter().chain(&root_files).map(|path| Ok(compressed(path)?.len() as u64)).sum()
}

pub fn fetch_models() -> Result<()> {
    if !has_models() {
        announce("Building the twofold command, which downloads and quantizes the models");
        run(command("cargo")
            .args(["run", "--locked", "--package", "twofold-cli", "--", "fetch"])
            .env("TWOFOLD_MODELS", models_folder()))?;
    }
    Ok(())
}

pub(crate) fn has_models() -> bool {
    CATALOGUE
        .all()
        .all(|model| fs::metadata(models_folder().join(model.file_name())).is_ok_and(|file| file.len() == model.bytes))
}

fn split(model: &Model) -> Result<()> {
    let (source, manifest_path) = (models_folder().join(model.file_name()), folder().join(Manifest::path(&model.id)));
    let is_current = || -> Result<bool> {
        let is_whole =
            |part: &Part| fs::metadata(folder().join(part.path(&model.id))).is_ok_and(|file| file.len() == part.bytes);
        let is_newer = fs::metadata(&manifest_path)?.modified()? > fs::metadata(&source)?.modified()?;
        Ok(is_newer && Manifest::read(&fs::read_to_string(&manifest_path)?)?.parts.iter().all(is_whole))
    };
    if is_current().unwrap_or(false) {
        return Ok(());
    }
    announce(&format!("Splitting {} into parts", model.name));
    let output = manifest_path.parent().context("a manifest has no folder")?;
    if output.exists() {
        fs::remove_dir_all(output)?;
    }
    fs::create_dir_all(output)?;
    let (mut file, mut bytes, mut parts) = (File::open(&source)?, Vec::new(), Vec::new());
    while file.by_ref().take(PART_BYTES as u64).read_to_end(&mut bytes)? > 0 {
        let part = Part::of(&bytes);
        fs::write(folder().join(part.path(&model.id)), &bytes)?;
        parts.push(part);
        bytes.clear();
    }
    Ok(fs::write(&manifest_path, serde_json::to_string(&Manifest::new(parts))?)?)
}

pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = WalkDir::new(path).sort_by_file_name().into_iter().collect::<Result<_, _>>()?;
    Ok(entries.into_iter().filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect())
}

/// A hash of the names and contents of all the files under `paths`.
pub(crate) fn fingerprint(paths: impl IntoIterator<Item = PathBuf>) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for path in paths {
        for file in files(&path)? {
            hasher.update(file.strip_prefix(&path)?.as_os_str().as_encoded_bytes()).update(&fs::read(&file)?);
        }
    }
    Ok(hasher.finalize().to_string())
}
