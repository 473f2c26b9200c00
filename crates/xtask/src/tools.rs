//! Gets the programs that the tasks need, where the system lets it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::progress::{announce, step};
use crate::shell::{command, extend_path, root, run};

/// Programs from conda-forge, in a folder of their own in the user's cache.
pub(crate) struct Environment {
    pub name: &'static str,
    pub packages: &'static [&'static str],
}

const NODE: Environment = Environment { name: "node-22", packages: &["nodejs>=22.22,<23"] };
const LLAMA_CPP: Environment = Environment { name: "llama-cpp", packages: &["llama.cpp=*=cpu*"] };
const GECKODRIVER: Environment = Environment { name: "geckodriver", packages: &["geckodriver"] };

/// Its layout differs from version to version, so one is pinned.
const LEPTOSFMT: &str = "0.1.33";

const SILLYTAVERN: &str = "1.19.0";
const PROMPTFOO: &str = "promptfoo@0.126.0";
/// Of the database driver that it depends on.
const LIBSQL: &str = "0.5.29";

fn cached(name: &str) -> Result<PathBuf> {
    Ok(dirs::cache_dir().context("this system has no cache folder")?.join("twofold").join(name))
}

impl Environment {
    fn folder(&self) -> Result<PathBuf> {
        cached(self.name)
    }

    /// The folder of its programs, if an installation ran to its end.
    pub fn installed(&self) -> Option<PathBuf> {
        self.folder().ok().filter(|folder| folder.join(".complete").exists()).map(|folder| folder.join("bin"))
    }

    pub fn install(&self) -> Result<PathBuf> {
        let folder = self.folder()?;
        if self.installed().is_none() {
            which::which("micromamba").context("micromamba is not installed")?;
            announce(&format!("Installing {} from conda-forge", self.packages.join(", ")));
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            run(command("micromamba")
                .args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge", "-p"])
                .arg(&folder)
                .args(self.packages))?;
            fs::write(folder.join(".complete"), "")?;
        }
        Ok(folder.join("bin"))
    }
}

/// The folder that holds `npm` and `node`, which lint the JavaScript.
pub(crate) fn node() -> Result<PathBuf> {
    match which::which("npm") {
        Ok(npm) => Ok(npm.parent().context("npm is in no folder")?.into()),
        Err(_) => NODE.install().context("the JavaScript lints need Node.js 20 or later: install it from nodejs.org"),
    }
}

pub(crate) fn npm() -> Result<Command> {
    let folder = node()?;
    let mut npm = command(folder.join("npm"));
    extend_path(&mut npm, Some(folder), None)?;
    Ok(npm)
}

/// Installs packages from npm in `folder`, unless the very same are there.
pub fn install_packages(folder: &Path, packages: &[&str]) -> Result<()> {
    let (stamp, list) = (folder.join(".complete"), packages.join(", "));
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&list) {
        announce(&format!("Installing {list} from npm"));
        fs::create_dir_all(folder)?;
        let options = ["install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"];
        run(npm()?.args(options).arg(folder).args(packages))?;
        fs::write(stamp, list)?;
    }
    Ok(())
}

/// Unpacks the source into `target/sillytavern`, for a test to run its readers. They need few of its dependencies.
pub(crate) fn sillytavern() -> Result<()> {
    let folder = root().join("target/sillytavern");
    if !folder.join(".complete").exists() {
        fs::create_dir_all(&folder)?;
        run(npm()?.args(["pack", "--silent", &format!("sillytavern@{SILLYTAVERN}")]).current_dir(&folder))?;
        let parts = ["package/package.json", "package/src", "package/public/scripts/world-info.js"];
        run(command("tar").args(["-xzf", &format!("sillytavern-{SILLYTAVERN}.tgz")]).args(parts).current_dir(&folder))?;
        fs::write(folder.join(".complete"), "")?;
    }
    Ok(())
}

/// Installs it in `target/promptfoo`, for a test to run an export. The file `node` there names a Node.js that is new enough.
pub(crate) fn promptfoo() -> Result<()> {
    let folder = root().join("target/promptfoo");
    if fs::read_to_string(folder.join("node")).is_ok_and(|node| Path::new(&node).exists())
        || which::which("micromamba").is_err()
    {
        return Ok(());
    }
    // Of its optional packages, which are several times its size, it needs only the driver's own binary.
    let platform = match (std::env::consts::OS, std::env::consts::ARCH) {
        ("macos", "aarch64") => "darwin-arm64",
        ("macos", _) => "darwin-x64",
        (_, "aarch64") => "linux-arm64-gnu",
        _ => "linux-x64-gnu",
    };
    let node = NODE.install()?.join("node");
    fs::create_dir_all(&folder)?;
    run(npm()?
        .args(["install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--omit=optional", "--prefix"])
        .arg(&folder)
        .args([PROMPTFOO.into(), format!("libsql@{LIBSQL}"), format!("@libsql/{platform}@{LIBSQL}")]))?;
    Ok(fs::write(folder.join("node"), node.as_os_str().as_encoded_bytes())?)
}

/// A folder to add to the path, if llama.cpp is not on it. Where it cannot be had, its tests are skipped,
/// which fails them in CI.
pub fn llama_cpp() -> Result<Option<PathBuf>> {
    if which::which("llama-quantize").is_ok() || which::which("micromamba").is_err() {
        return Ok(None);
    }
    LLAMA_CPP.install().map(Some)
}

/// The formatter of `view!` macros, which no system packages.
pub(crate) fn leptosfmt() -> Result<PathBuf> {
    let folder = cached(&format!("leptosfmt-{LEPTOSFMT}"))?;
    let program = folder.join("bin/leptosfmt").with_extension(std::env::consts::EXE_EXTENSION);
    if !program.exists() {
        let install = ["install", "leptosfmt", "--version", LEPTOSFMT, "--locked", "--quiet", "--debug", "--root"];
        step("Building leptosfmt", |_| {
            run(command("cargo").args(install).arg(&folder).env("CARGO_PROFILE_DEV_DEBUG", "false"))
        })?;
    }
    Ok(program)
}

/// The browser and its driver.
pub fn chromium_programs() -> Result<(PathBuf, PathBuf)> {
    let find = |variable: &str, names: &[&str]| {
        (std::env::var_os(variable)
            .map(PathBuf::from)
            .or_else(|| names.iter().find_map(|name| which::which(name).ok())))
        .with_context(|| format!("{} is not installed. Put it on the PATH, or set {variable} to its path", names[0]))
    };
    Ok((
        find("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"])?,
        find("CHROMEDRIVER", &["chromedriver"])?,
    ))
}

pub fn firefox_program() -> Option<PathBuf> {
    ["firefox-esr", "firefox"].iter().find_map(|name| which::which(name).ok())
}

pub fn is_root() -> bool {
    command("id").arg("-u").output().is_ok_and(|output| output.stdout.trim_ascii() == b"0")
}

fn install_with_apt(packages: &[&str]) -> Result<()> {
    announce(&format!("Installing {}", packages.join(" and ")));
    let apt = |arguments: &[&str]| {
        // Without a password to ask for, sudo either works or fails at once.
        let mut apt = if is_root() { command("env") } else { command("sudo") };
        apt.args((!is_root()).then_some("--non-interactive"));
        run(apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]).args(arguments))
    };
    let installed = apt(&["update"]).and_then(|()| apt(&[&["install"], packages].concat()));
    installed.with_context(|| format!("install it with: sudo apt-get install {}", packages.join(" ")))
}

pub fn chromium() -> Result<()> {
    if chromium_programs().is_err() && which::which("apt-get").is_ok() {
        install_with_apt(&["chromium", "chromium-driver"])?;
    }
    chromium_programs().map(drop)
}

/// Lavapipe, which imitates a GPU, unless Linux has some Vulkan driver. Without any, the native GPU tests are skipped,
/// which fails them in CI.
pub(crate) fn vulkan_driver() {
    let has_driver = |folder: &&str| fs::read_dir(folder).is_ok_and(|mut drivers| drivers.next().is_some());
    let is_missing = !["/usr/share/vulkan/icd.d", "/etc/vulkan/icd.d"].iter().any(has_driver);
    if is_missing
        && which::which("apt-get").is_ok()
        && let Err(error) = install_with_apt(&["mesa-vulkan-drivers", "libvulkan1"])
    {
        eprintln!("There is no Vulkan driver, so the native GPU tests cannot run: {error:#}");
    }
}

/// Firefox's driver. Where either cannot be had, its test is skipped, which fails it in CI.
pub(crate) fn firefox() -> Result<Option<PathBuf>> {
    let driver = match which::which("geckodriver") {
        Err(_) if which::which("micromamba").is_ok() => Some(GECKODRIVER.install()?.join("geckodriver")),
        found => found.ok(),
    };
    if driver.is_some() && firefox_program().is_none() && which::which("apt-get").is_ok() {
        // Only Debian has this package.
        if let Err(error) = install_with_apt(&["firefox-esr"]) {
            eprintln!("Firefox is missing, so its test cannot run: {error:#}");
        }
    }
    Ok(driver)
}
