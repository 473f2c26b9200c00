//! The Python in `training/`. Its lints need no PyTorch, and only `cargo xtask train` and `tune` install that.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::progress::announce;
use crate::shell::{command, root, run, target};
use crate::tools::Environment;

const LINTS: Environment = Environment { name: "python-lints", packages: &["python=3.12", "ruff=0.16", "mypy=1.20"] };
const TRAINING: Environment = Environment {
    name: "training",
    packages: &["python=3.12", "pytorch-cpu=2.13", "transformers=5.17", "peft=0.18", "gguf=0.17"],
};

fn linter(name: &str) -> Result<PathBuf> {
    let missing = || format!("the Python lints need {name}: put it on the PATH, or install micromamba");
    LINTS.install().map(|folder| folder.join(name)).or_else(|_| which::which(name).with_context(missing))
}

fn in_training(program: PathBuf, arguments: &[&str]) -> Result<()> {
    let caches = [("RUFF_CACHE_DIR", target().join("ruff")), ("MYPY_CACHE_DIR", target().join("mypy"))];
    run(command(program).current_dir(root().join("training")).envs(caches).args(arguments))
}

pub(crate) fn lint() -> Result<()> {
    announce("Ruff and mypy");
    in_training(linter("ruff")?, &["format", "--check", "--quiet"])?;
    in_training(linter("ruff")?, &["check", "--quiet"])?;
    in_training(linter("mypy")?, &["."])
}

pub(crate) fn format() -> Result<()> {
    in_training(linter("ruff")?, &["format", "--quiet"])
}

pub fn train(names: &[String]) -> Result<()> {
    let names = names.iter().map(String::as_str);
    in_training(TRAINING.install()?.join("python"), &["make.py"].into_iter().chain(names).collect::<Vec<_>>())
}

/// It runs in the caller's folder, which the paths among `options` start from.
pub fn tune(options: &[String]) -> Result<()> {
    let script = root().join("training/character.py");
    run(command(TRAINING.install()?.join("python")).current_dir(std::env::current_dir()?).arg(script).args(options))
}
