//! Runs a build of Cargo's, and counts its crates as they are done.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::run_with;

/// How many crates a build needs. `tree` is `cargo tree` with that build's packages, features and target.
pub fn count_crates(tree: &mut Command) -> Result<usize> {
    let listing = tree.args(["--quiet", "--prefix", "none"]).stderr(Stdio::inherit()).output()?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let name_and_version = |line: &str| line.split(" (").next().map(String::from);
    Ok(listing.lines().filter(|line| !line.is_empty()).filter_map(name_and_version).collect::<HashSet<_>>().len())
}

/// Errors and warnings show as usual. `lints` are Clippy's own arguments.
pub fn compile(cargo: &mut Command, lints: &[&str], total: usize, report: &dyn Fn(String)) -> Result<()> {
    cargo.args(["--quiet", "--message-format=json-render-diagnostics"]).args(lints).stdout(Stdio::piped());
    run_with(cargo, |cargo| {
        let mut done = HashSet::new();
        for line in BufReader::new(cargo.stdout.take().context("Cargo has no output")?).lines() {
            let message: Value = serde_json::from_str(&line?).unwrap_or_default();
            // The standard library, where it is built too, is not in the total.
            let is_counted = !message["manifest_path"].as_str().is_some_and(|path| path.contains("rustlib"));
            if message["reason"] == "compiler-artifact" && message["target"]["kind"][0] != "custom-build" && is_counted
            {
                done.insert(message["package_id"].to_string());
                report(format!("{} of {} crates", done.len(), total.max(done.len())));
            }
        }
        Ok(())
    })
}
