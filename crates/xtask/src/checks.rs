//! `cargo xtask test`: the quick lints first, then everything that needs a build.

use std::process::Command;

use anyhow::Result;

use crate::shell::{announce, command, extend_path, root, run as run_command, target};
use crate::toolchain::Toolchain;
use crate::wasm::Module;
use crate::{site, tools};

const DENY_WARNINGS: [&str; 3] = ["--", "--deny", "warnings"];

pub fn run() -> Result<()> {
    let toolchain = Toolchain::get()?;
    tools::chromium()?;
    let firefox_driver = tools::firefox()?;
    let llama_cpp = tools::llama_cpp()?;

    announce("rustfmt");
    run_command(cargo_with("rustfmt", "fmt", &toolchain)?.args(["--all", "--check"]))?;
    lint_javascript()?;
    announce("Clippy, native");
    run_command(
        cargo_with("clippy", "clippy", &toolchain)?
            .args(["--locked", "--workspace", "--all-targets"])
            .args(DENY_WARNINGS),
    )?;
    announce("Clippy, wasm32");
    // Threads change flags, not source, so the builds without them cover all the code.
    for module in &Module::ALL[..4] {
        run_command(module.cargo(&toolchain, "clippy")?.args(DENY_WARNINGS))?;
    }

    announce("Building the tests");
    let mut test = command("cargo");
    extend_path(test.args(["test", "--locked", "--workspace"]), None, llama_cpp)?;
    test.envs(firefox_driver.map(|driver| ("GECKODRIVER", driver)));
    run_command(command("cargo").args(test.get_args()).arg("--no-run"))?;
    if !site::has_models() {
        // The tests' own build of the command spares another build of Candle.
        run_command(command(target().join("debug/twofold")).arg("fetch").env("TWOFOLD_MODELS", site::models_folder()))?;
    }
    site::build()?;
    announce("Tests");
    // Each test that runs a model already uses every core.
    run_command(test.args(["--no-fail-fast", "--", "--test-threads=1"]))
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
    let node = tools::node()?;
    let npm = |arguments: &[&str]| {
        let mut npm = command(node.join("npm"));
        extend_path(npm.args(arguments), Some(node.clone()), None)?;
        run_command(&mut npm)
    };
    let modified = |file: &str| std::fs::metadata(root().join(file)).and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(&["ci", "--no-audit", "--no-fund", "--ignore-scripts"])?;
    }
    npm(&["run", "--silent", "lint"])
}
