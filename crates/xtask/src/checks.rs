//! `cargo xtask test`: the quick lints first, then everything that needs a build.

use std::process::Command;

use anyhow::Result;

use crate::compiler::{Crates, compile};
use crate::progress::{announce, beside, step};
use crate::shell::{command, extend_path, root, run as run_command};
use crate::toolchain::Toolchain;
use crate::wasm::Module;
use crate::{models, python, site, tools};

const DENY_WARNINGS: [&str; 3] = ["--", "--deny", "warnings"];
const WORKSPACE: [&str; 2] = ["--locked", "--workspace"];

pub fn run() -> Result<()> {
    let toolchain = Toolchain::get()?;
    announce("rustfmt");
    run_command(cargo_with("rustfmt", "fmt", &toolchain)?.args(["--all", "--check"]))?;
    lint_javascript()?;
    python::lint()?;
    let crates = &Crates::list(command("cargo").arg("tree").args(WORKSPACE))?;

    let download = || {
        tools::chromium()?;
        tools::vulkan_driver();
        tools::sillytavern()?;
        tools::promptfoo()?;
        models::fetch_all()?;
        Ok((tools::firefox()?, tools::llama_cpp()?))
    };
    let ((firefox_driver, llama_cpp), ()) = beside(download, || lint(&toolchain, crates))?;

    let test = || {
        let mut test = command("cargo");
        extend_path(test.arg("test").args(WORKSPACE), None, llama_cpp.iter().cloned().chain([tools::node()?]))?;
        test.envs(firefox_driver.iter().map(|driver| ("GECKODRIVER", driver)));
        anyhow::Ok(test)
    };
    beside(site::build, || step("Building the tests", |report| compile(test()?.arg("--no-run"), &[], crates, report)))?;
    announce("Tests");
    // Each test that runs a model already uses every core.
    run_command(test()?.args(["--no-fail-fast", "--", "--test-threads=1"]))?;
    announce("All passed");
    Ok(())
}

/// Rewrites what `run` would find badly laid out.
pub fn format() -> Result<()> {
    let toolchain = Toolchain::get()?;
    // Each can move what the other has laid out.
    for _ in 0..2 {
        run_command(command(tools::leptosfmt()?).args(["--quiet", "src"]))?;
        run_command(cargo_with("rustfmt", "fmt", &toolchain)?.arg("--all"))?;
    }
    python::format()
}

fn lint(toolchain: &Toolchain, crates: &Crates) -> Result<()> {
    let mut clippy = cargo_with("clippy", "clippy", toolchain)?;
    let native = || {
        step("Clippy, native", |report| {
            compile(clippy.args(WORKSPACE).arg("--all-targets"), &DENY_WARNINGS, crates, report)
        })?;
        let leptosfmt = tools::leptosfmt()?;
        announce("leptosfmt");
        run_command(command(leptosfmt).args(["--check", "--quiet", "src"]))
    };
    let browser = || {
        Module::Page.lint(toolchain, &[], &DENY_WARNINGS)?;
        // Between them, these two have each feature on and off.
        Module::Worker { relaxed: true, threads: false }.lint(toolchain, &["--features=webgpu"], &DENY_WARNINGS)?;
        Module::Worker { relaxed: false, threads: false }.lint(toolchain, &["--no-default-features"], &DENY_WARNINGS)
    };
    beside(native, browser).map(drop)
}

/// The user's own Cargo if it has `subcommand` or rustup can add it, else the browser toolchain's.
fn cargo_with(component: &str, subcommand: &str, toolchain: &Toolchain) -> Result<Command> {
    let is_there =
        command("cargo").args([subcommand, "--version"]).output().is_ok_and(|output| output.status.success());
    let is_own = is_there || run_command(command("rustup").args(["component", "add", component])).is_ok();
    let mut cargo = if is_own { command("cargo") } else { toolchain.cargo()? };
    cargo.arg(subcommand);
    Ok(cargo)
}

fn lint_javascript() -> Result<()> {
    announce("ESLint and TypeScript");
    let npm = |arguments: &[&str]| run_command(tools::npm()?.args(arguments));
    let modified = |file: &str| std::fs::metadata(root().join(file)).and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(&["ci", "--no-audit", "--no-fund", "--ignore-scripts"])?;
    }
    npm(&["run", "--silent", "lint"])
}
