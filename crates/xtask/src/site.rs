//! Assembles a site: the page, one folder of code that is named by its hash, and the models in parts.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use twofold_catalogue::{CATALOGUE, Model};
use twofold_weights::sha256;
use walkdir::WalkDir;

use crate::models;
use crate::progress::beside;
use crate::shell::root;
use crate::toolchain::Toolchain;
use crate::wasm::Module;

/// `index.html` names the code's folder so; the site adds the hash. A page that is already open
/// can then never meet a newer worker, and no cache can mix two versions.
const CODE: &str = "app";
const PLAIN_FILES: [&str; 9] = [
    "public/start.js",
    "public/controls.js",
    "public/offline.js",
    "public/icon.svg",
    "public/icon-512.png",
    "public/trained",
    "crates/worker/worker.js",
    "crates/worker/helper.js",
    "crates/worker/gpu-quirks.js",
];
/// In `public/styles`, in the order of the cascade. They are served as one, since each round trip delays a first visit.
const STYLES: [&str; 12] = [
    "base",
    "compare",
    "views",
    "profile",
    "characters",
    "lab",
    "workbench",
    "stage",
    "worlds",
    "lessons",
    "welcome",
    "phone",
];
/// These keep their addresses from version to version, and name the code's folder.
const ROOT_FILES: [&str; 3] = ["index.html", "public/manifest.webmanifest", "crates/worker/service-worker.js"];

pub fn folder() -> PathBuf {
    root().join("dist")
}

pub fn models_folder() -> PathBuf {
    root().join("models")
}

/// The name of the folder that holds the code of `dist/` as last built.
pub fn code_folder() -> Result<String> {
    code_folder_in(&folder())
}

fn code_folder_in(site: &Path) -> Result<String> {
    let missing = "the site is not built: run cargo xtask dist";
    let mut names = fs::read_dir(site).context(missing)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names.find(|name| name.starts_with(CODE)).context(missing)
}

/// Makes all of `dist/`.
pub fn build() -> Result<()> {
    build_with(&[])
}

/// With these of the models that come on request, and no others.
pub fn build_with(requested: &[&'static Model]) -> Result<()> {
    let unwanted = CATALOGUE.on_request().iter().filter(|model| requested.iter().all(|wanted| wanted.id != model.id));
    let unwanted = unwanted.map(|model| folder().join("models").join(&model.id));
    unwanted.filter(|parts| parts.exists()).try_for_each(fs::remove_dir_all)?;
    let publish =
        || CATALOGUE.all().chain(requested.iter().copied()).try_for_each(|model| models::publish(model, &folder()));
    beside(publish, || {
        let toolchain = Toolchain::get()?;
        let workers = || Module::all_workers().try_for_each(|worker| worker.build(&toolchain));
        beside(|| Module::Page.build(&toolchain), workers)
    })?;
    assemble(&folder(), &Vec::from_iter([Module::Page].into_iter().chain(Module::all_workers())), requested).map(drop)
}

/// Writes all of a site but its models, from modules that are built. Returns the folder of its code.
pub(crate) fn assemble(site: &Path, modules: &[Module], requested: &[&Model]) -> Result<PathBuf> {
    let plain = PLAIN_FILES.map(|file| root().join(file));
    let built = modules.iter().flat_map(|module| [module.output(), module.stamp()]);
    let styles = STYLES.map(|name| root().join(format!("public/styles/{name}.css")));
    let hash =
        fingerprint(plain.iter().chain(&styles).cloned().chain(ROOT_FILES.map(|file| root().join(file))).chain(built))?;
    // The service worker keeps the page, so another list of models must make another version.
    let requested = requested.iter().map(|model| model.id.as_str()).collect::<Vec<_>>().join(" ");
    let code = format!("{CODE}-{}", &blake3::hash((hash + &requested).as_bytes()).to_hex()[..12]);
    while let Ok(old) = code_folder_in(site) {
        fs::remove_dir_all(site.join(old))?;
    }
    for original in plain.into_iter().chain(modules.iter().map(|module| module.output())) {
        copy_into(&site.join(&code), &original)?;
    }
    let styles: Vec<_> = styles.iter().map(fs::read_to_string).collect::<Result<_, _>>()?;
    fs::write(site.join(&code).join("styles.css"), styles.join("\n"))?;
    let (mut page, engine) = code_files(site)?;
    // The service worker fetches them in this order, and a first visit waits for the largest.
    page.sort_by_key(|path| !path.contains("/page/"));
    let hash = |path: &String| Ok((path.clone(), sha256(&fs::read(site.join(path))?).into()));
    let hashes: serde_json::Map<_, _> = page.iter().chain(&engine).map(hash).collect::<Result<_>>()?;
    let page = [String::new(), "manifest.webmanifest".into()].into_iter().chain(page).collect::<Vec<_>>();
    let build = serde_json::json!({ "code": code, "page": page, "engine": engine, "hashes": hashes }).to_string();
    for file in ROOT_FILES {
        let text = fs::read_to_string(root().join(file))?.replace(&format!("\"{CODE}/"), &format!("\"{code}/"));
        let text = text.replace("MODEL_IDS", &requested);
        let name = Path::new(file).file_name().context("a file has no name")?;
        fs::write(site.join(name), text.replace("\"BUILD_JSON\"", &serde_json::to_string(&build)?))?;
    }
    Ok(site.join(code))
}

/// Copies a file, or a folder with all that it holds.
pub(crate) fn copy_into(folder: &Path, original: &Path) -> Result<()> {
    for file in files(original)? {
        let copy = folder.join(file.strip_prefix(original.parent().context("a file has no folder")?)?);
        fs::create_dir_all(copy.parent().context("a copy has no folder")?)?;
        fs::copy(file, copy)?;
    }
    Ok(())
}

/// The paths in the site of the page's code, and of the engine's, which loads only with a model.
fn code_files(site: &Path) -> Result<(Vec<String>, Vec<String>)> {
    let paths = files(&site.join(code_folder_in(site)?))?.into_iter();
    let paths = paths.filter_map(|path| Some(path.strip_prefix(site).ok()?.to_str()?.replace('\\', "/")));
    Ok(paths.partition(|path| {
        !["/engine", "/worker.js", "/helper.js", "/gpu-", "/trained/"].iter().any(|part| path.contains(part))
    }))
}

/// The page's code, which a first visit fetches before a model, as a host that compresses nothing sends it.
pub fn page_bytes() -> Result<u64> {
    code_files(&folder())?.0.iter().map(|path| Ok(fs::metadata(folder().join(path))?.len())).sum()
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
