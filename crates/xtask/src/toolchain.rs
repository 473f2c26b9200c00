//! Finds a Rust toolchain that can build for the browser: the user's own, or conda-forge's.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::progress::announce;
use crate::shell::{command, extend_path, run};
use crate::tools::Environment;

pub const TARGET: &str = "wasm32-unknown-unknown";

const CONDA_RUST: Environment = Environment {
    name: "rust-1.96.0",
    packages: &["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0", "rust-src=1.96.0"],
};

pub struct Toolchain {
    /// The folder of conda-forge's programs, unless the user's own will do.
    programs: Option<PathBuf>,
    is_in_background: bool,
}

impl Toolchain {
    pub fn get() -> Result<Self> {
        if own_is_complete() {
            return Ok(Self::with(None));
        }
        if let Some(programs) = CONDA_RUST.installed() {
            return Ok(Self::with(Some(programs)));
        }
        announce("Adding the wasm32 target with rustup");
        let rustup = |arguments: [&str; 3]| run(command("rustup").args(arguments)).is_ok();
        if rustup(["target", "add", TARGET]) && rustup(["component", "add", "rust-src"]) && own_is_complete() {
            return Ok(Self::with(None));
        }
        let programs = CONDA_RUST.install().with_context(|| {
            format!(
                "there is no Rust toolchain for the browser. With rustup, run:\n\n    \
                 rustup target add {TARGET} && rustup component add rust-src\n\n\
                 Or install micromamba, and run this task again"
            )
        })?;
        Ok(Self::with(Some(programs)))
    }

    fn with(programs: Option<PathBuf>) -> Self {
        Self { programs, is_in_background: false }
    }

    /// Its builds get only the time that other programs leave, on a system that has `nice`.
    pub fn in_background(self) -> Self {
        Self { is_in_background: which::which("nice").is_ok(), ..self }
    }

    pub fn cargo(&self) -> Result<Command> {
        let program = self.programs.as_ref().map_or("cargo".into(), |programs| programs.join("cargo"));
        let mut cargo = if self.is_in_background { command("nice") } else { command(&program) };
        if self.is_in_background {
            cargo.args(["-n", "19"]).arg(program);
        }
        if let Some(programs) = &self.programs {
            extend_path(cargo.env_remove("CARGO").env_remove("RUSTC"), Some(programs.clone()), None)?;
        }
        Ok(cargo)
    }
}

/// Threads need the standard library's source too, to rebuild it with atomics.
fn own_is_complete() -> bool {
    command("rustc").args(["--print", "sysroot"]).output().is_ok_and(|output| {
        let libraries = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()).join("lib/rustlib");
        libraries.join(TARGET).exists() && libraries.join("src/rust/library").exists()
    })
}
