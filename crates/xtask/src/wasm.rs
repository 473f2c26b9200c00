//! Builds the page and the worker for the browser, each with its JavaScript glue.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use wasm_bindgen_cli_support::Bindgen;

use crate::compiler::{Crates, compile};
use crate::progress::step;
use crate::shell::{root, target};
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

const SHARED_INPUTS: [&str; 4] = ["Cargo.toml", "Cargo.lock", "crates/interface", file!()];
const PAGE_INPUTS: [&str; 8] = [
    "src",
    "crates/catalogue",
    "crates/core/src",
    "crates/core/Cargo.toml",
    "crates/weights",
    "public/data",
    "docs/teaching.md",
    "models/catalogue.json",
];
const WORKER_INPUTS: [&str; 4] =
    ["crates/engine/src", "crates/engine/Cargo.toml", "crates/worker/src", "crates/worker/Cargo.toml"];

#[derive(Clone, Copy, PartialEq)]
pub enum Module {
    Page,
    /// Larger, but without link-time optimization.
    PreviewPage,
    /// Relaxed SIMD, WebGPU and the stock models are features of the engine crate alone, so Candle is built only
    /// twice: with threads, and without.
    Worker {
        relaxed: bool,
        threads: bool,
    },
    /// The one build that every browser can run on localhost: threads, plain SIMD, and no stock models.
    PreviewWorker,
    /// A threaded worker with the back end for GPUs. WebGPU needs a secure page, which can always have shared memory.
    GpuWorker {
        relaxed: bool,
    },
}

impl Module {
    pub const WORKERS: [Self; 4] = [
        Self::Worker { relaxed: false, threads: true },
        Self::Worker { relaxed: true, threads: true },
        Self::Worker { relaxed: false, threads: false },
        Self::Worker { relaxed: true, threads: false },
    ];

    pub const GPU_WORKERS: [Self; 2] = [Self::GpuWorker { relaxed: true }, Self::GpuWorker { relaxed: false }];

    /// Of a whole site.
    pub(crate) fn all_workers() -> impl Iterator<Item = Self> {
        Self::WORKERS.into_iter().chain(Self::GPU_WORKERS)
    }

    /// Its folder in a site, as `start.js` and `worker.js` expect.
    fn name(self) -> &'static str {
        match self {
            Self::Page | Self::PreviewPage => "page",
            Self::Worker { relaxed: false, threads: false } => "simd",
            Self::Worker { relaxed: true, threads: false } => "relaxed",
            Self::Worker { relaxed: false, threads: true } | Self::PreviewWorker => "simd-threads",
            Self::Worker { relaxed: true, threads: true } => "relaxed-threads",
            Self::GpuWorker { relaxed: false } => "gpu-simd-threads",
            Self::GpuWorker { relaxed: true } => "gpu-relaxed-threads",
        }
    }

    fn title(self) -> String {
        if self.is_page() { "the page".into() } else { format!("the engine ({})", self.name()) }
    }

    fn is_page(self) -> bool {
        matches!(self, Self::Page | Self::PreviewPage)
    }

    fn has_threads(self) -> bool {
        matches!(self, Self::Worker { threads: true, .. } | Self::PreviewWorker | Self::GpuWorker { .. })
    }

    /// Cargo locks a profile's folder, so the page and a worker can be built at once.
    fn profile(self) -> &'static str {
        match self {
            Self::Page => "page",
            Self::PreviewPage => "page-preview",
            Self::Worker { .. } | Self::PreviewWorker | Self::GpuWorker { .. } => "worker",
        }
    }

    /// The folder with the module and its glue.
    pub fn output(self) -> PathBuf {
        let is_preview = matches!(self, Self::PreviewPage | Self::PreviewWorker);
        target().join(if is_preview { "preview-modules" } else { "modules" }).join(self.name())
    }

    /// The file that holds the hash of what it was built from.
    pub fn stamp(self) -> PathBuf {
        self.output().with_extension("stamp")
    }

    fn inputs(self) -> Result<String> {
        let own: &[_] = if self.is_page() { &PAGE_INPUTS } else { &WORKER_INPUTS };
        fingerprint(own.iter().chain(&SHARED_INPUTS).map(|input| root().join(input)))
    }

    /// Cargo is not asked. Builds that differ only in a feature share an output file, so it would link them every time.
    pub fn is_built(self) -> bool {
        self.output().exists() && fs::read_to_string(self.stamp()).is_ok_and(|stamp| self.inputs().ok() == Some(stamp))
    }

    /// Cargo's `subcommand`, with this module's package, features and target.
    fn cargo(self, toolchain: &Toolchain, subcommand: &str) -> Result<Command> {
        let mut cargo = toolchain.cargo()?;
        cargo.args([subcommand, "--locked", "--target", TARGET]).args(match self {
            Self::Page | Self::PreviewPage => &["--package=twofold"][..],
            Self::Worker { relaxed: false, .. } => &["--package=twofold-worker"],
            Self::Worker { relaxed: true, .. } => &["--package=twofold-worker", "--features=relaxed-simd"],
            Self::PreviewWorker => &["--package=twofold-worker", "--no-default-features"],
            Self::GpuWorker { relaxed: false } => &["--package=twofold-worker", "--features=webgpu"],
            Self::GpuWorker { relaxed: true } => &["--package=twofold-worker", "--features=webgpu,relaxed-simd"],
        });
        let flags = if self.is_page() {
            PAGE_FLAGS
        } else if self.has_threads() {
            THREAD_FLAGS
        } else {
            SIMD_FLAGS
        };
        cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env("RUSTFLAGS", flags);
        if !self.is_page() {
            // Threads need it, even for `tree`, whose view of the target Cargo keeps. The other workers get it too,
            // since a change in it rebuilds the procedural macros that they share, and so Candle.
            cargo.env("RUSTC_BOOTSTRAP", "1");
        }
        Ok(cargo)
    }

    fn compile(self, toolchain: &Toolchain, mut cargo: Command, lints: &[&str], report: &dyn Fn(String)) -> Result<()> {
        let crates = Crates::list(self.cargo(toolchain, "tree")?.arg("--edges=no-dev"))?;
        // Clippy takes the build's profile too, so that the two share their procedural macros.
        cargo.args(["--profile", self.profile(), "--target-dir"]).arg(target());
        compile(&mut cargo, lints, &crates, report)
    }

    pub fn build(self, toolchain: &Toolchain) -> Result<()> {
        if self.is_built() {
            return Ok(());
        }
        step(&format!("Building {}", self.title()), |report| {
            let (inputs, mut cargo) = (self.inputs()?, self.cargo(toolchain, "build")?);
            if self.has_threads() {
                cargo.arg("-Zbuild-std=panic_abort,std");
            }
            self.compile(toolchain, cargo, &[], report)?;
            report("writing its JavaScript glue".into());
            let (artifact, name) =
                if self.is_page() { ("twofold.wasm", "page") } else { ("twofold_worker.wasm", "engine") };
            // A build that is cut short here must not pass for the last one.
            fs::create_dir_all(self.output())?;
            fs::write(self.stamp(), "")?;
            bind(&target().join(TARGET).join(self.profile()).join(artifact), name, &self.output())?;
            if self.is_page() {
                compress(&self.output().join("page_bg.wasm"))?;
            }
            Ok(fs::write(self.stamp(), inputs)?)
        })
    }

    /// Threads change flags, not source, so this is for a module without them. `features` are further ones of Cargo's.
    pub fn lint(self, toolchain: &Toolchain, features: &[&str], lints: &[&str]) -> Result<()> {
        step(&format!("Clippy on {}", self.title()), |report| {
            let mut cargo = self.cargo(toolchain, "clippy")?;
            cargo.args(features);
            self.compile(toolchain, cargo, lints, report)
        })
    }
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

/// A first visit waits for the page, and not every host compresses. `start.js` unpacks it.
///
/// Some hosts would declare a name that ends in `.gz` as encoded, and the browser would then unpack it first.
fn compress(module: &Path) -> Result<()> {
    let mut packed = GzEncoder::new(fs::File::create(module.with_extension("wasm.gzip"))?, Compression::best());
    std::io::copy(&mut fs::File::open(module)?, &mut packed)?;
    packed.finish()?;
    Ok(fs::remove_file(module)?)
}
