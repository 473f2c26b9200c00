//! Builds the page, its unpacker and the four builds of the worker, each with its JavaScript glue.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use lzma_rust2::{LzipOptions, LzipWriter};
use wasm_bindgen_cli_support::Bindgen;

use crate::shell::{announce, root, run, target};
use crate::site::fingerprint;
use crate::toolchain::{TARGET, Toolchain};

const SIMD_FLAGS: &str = "-Ctarget-feature=+simd128";
/// Leptos otherwise gives every view a type, and so code, of its own.
const PAGE_FLAGS: &str = "-Ctarget-feature=+simd128 --cfg=erase_components";
/// Atomics no longer imply a shared memory, and wasm-bindgen needs these exports to set up a thread.
const THREAD_FLAGS: &str = "-Ctarget-feature=+simd128,+atomics,+bulk-memory \
    -Clink-arg=--shared-memory -Clink-arg=--import-memory -Clink-arg=--max-memory=4294967296 \
    -Clink-arg=--export=__wasm_init_tls -Clink-arg=--export=__tls_size -Clink-arg=--export=__tls_align \
    -Clink-arg=--export=__tls_base -Clink-arg=--export=__heap_base";

#[derive(Clone, Copy)]
pub enum Module {
    Page,
    Unpacker,
    /// Relaxed SIMD is a feature of the engine crate alone, so Candle is built only twice.
    Worker {
        relaxed: bool,
        threads: bool,
    },
}

impl Module {
    pub const ALL: [Self; 6] = [
        Self::Page,
        Self::Unpacker,
        Self::Worker { relaxed: false, threads: false },
        Self::Worker { relaxed: true, threads: false },
        Self::Worker { relaxed: false, threads: true },
        Self::Worker { relaxed: true, threads: true },
    ];

    /// Its folder in the site, as `start.js` and `worker.js` expect.
    pub fn name(self) -> String {
        match self {
            Self::Page => "page".into(),
            Self::Unpacker => "unpacker".into(),
            Self::Worker { relaxed, threads } => {
                format!("{}{}", if relaxed { "relaxed" } else { "simd" }, if threads { "-threads" } else { "" })
            }
        }
    }

    fn profile(self) -> &'static str {
        if matches!(self, Self::Worker { .. }) { "worker" } else { "page" }
    }

    fn has_threads(self) -> bool {
        matches!(self, Self::Worker { threads: true, .. })
    }

    fn target_folder(self) -> PathBuf {
        target().join(match self {
            Self::Page | Self::Unpacker => "wasm-page",
            Self::Worker { threads: true, .. } => "wasm-threads",
            Self::Worker { threads: false, .. } => "wasm",
        })
    }

    /// Cargo's `subcommand`, set up for this module.
    pub fn cargo(self, toolchain: &Toolchain, subcommand: &str) -> Result<Command> {
        let mut cargo = toolchain.cargo()?;
        cargo.args([subcommand, "--locked", "--target", TARGET, "--target-dir"]).arg(self.target_folder());
        let flags = match self {
            Self::Page | Self::Unpacker => PAGE_FLAGS,
            Self::Worker { threads: true, .. } => THREAD_FLAGS,
            Self::Worker { threads: false, .. } => SIMD_FLAGS,
        };
        // Clippy takes the build's profile too, so that the two share their procedural macros.
        cargo.args(["--profile", self.profile()]);
        cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env("RUSTFLAGS", flags);
        match self {
            Self::Page => cargo.args(["--package", "twofold"]),
            Self::Unpacker => cargo.args(["--package", "twofold-unpacker"]),
            Self::Worker { relaxed, .. } => {
                cargo.args(["--package", "twofold-worker"]).args(relaxed.then_some("--features=relaxed-simd"))
            }
        };
        if self.has_threads() {
            cargo.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std=panic_abort,std");
        }
        Ok(cargo)
    }

    /// Returns the folder with the module and its glue.
    pub fn build(self, toolchain: &Toolchain) -> Result<PathBuf> {
        let (artifact, output_name, sources): (_, _, &[&str]) = match self {
            Self::Page => (
                "twofold.wasm",
                "page",
                &[
                    "src",
                    "crates/core/src",
                    "crates/core/Cargo.toml",
                    "public/data",
                    "docs/teaching.md",
                    "models/catalogue.json",
                ],
            ),
            Self::Unpacker => ("twofold_unpacker.wasm", "unpacker", &["crates/unpacker"]),
            Self::Worker { .. } => (
                "twofold_worker.wasm",
                "engine",
                &["crates/engine/src", "crates/engine/Cargo.toml", "crates/worker/src", "crates/worker/Cargo.toml"],
            ),
        };
        // Builds that differ only in a feature share an output file, so Cargo would link them every time.
        let shared = ["Cargo.toml", "Cargo.lock", "crates/interface", file!()];
        let state = fingerprint(sources.iter().chain(&shared).map(|source| root().join(source)))?;
        let output = target().join("modules").join(self.name());
        let stamp = output.with_extension("stamp");
        if !output.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&state) {
            announce(&format!("Building {} for the browser", self.name()));
            run(&mut self.cargo(toolchain, "build")?)?;
            bind(&self.target_folder().join(TARGET).join(self.profile()).join(artifact), output_name, &output)?;
            if matches!(self, Self::Page) {
                pack(&output.join("page_bg.wasm"), &output.join("page.lz"))?;
            }
            fs::write(stamp, state)?;
        }
        Ok(output)
    }
}

/// Replaces a module with the form that the unpacker reads.
fn pack(module: &Path, packed: &Path) -> Result<()> {
    let mut options = LzipOptions::with_preset(7);
    options.lzma_options.nice_len = 273;
    let mut writer = LzipWriter::new(Vec::new(), options);
    writer.write_all(&fs::read(module)?)?;
    fs::write(packed, writer.finish()?)?;
    Ok(fs::remove_file(module)?)
}

fn bind(module: &Path, name: &str, output: &Path) -> Result<()> {
    if output.exists() {
        fs::remove_dir_all(output)?;
    }
    Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .typescript(false)
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(output)
}
