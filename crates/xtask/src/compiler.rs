//! Runs a build of Cargo's, and counts its crates as they are done.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::run_with;

/// The names of the libraries that a build needs. The standard library's, where it is built too, are not among them.
pub struct Crates(HashSet<String>);

impl Crates {
    /// `tree` is `cargo tree` with that build's packages, features and target.
    pub fn list(tree: &mut Command) -> Result<Self> {
        let listing = tree.args(["--quiet", "--prefix=none", "--format={lib}"]).stderr(Stdio::inherit()).output()?;
        // A crate that stands twice is marked "(*)" the second time.
        let names = str::from_utf8(&listing.stdout)?.split_whitespace().filter(|&name| name != "(*)");
        Ok(Self(names.map(String::from).collect()))
    }
}

/// Errors and warnings show as usual. `lints` are Clippy's own arguments.
pub fn compile(cargo: &mut Command, lints: &[&str], Crates(all): &Crates, report: &dyn Fn(String)) -> Result<()> {
    cargo.args(["--quiet", "--message-format=json-render-diagnostics"]).args(lints).stdout(Stdio::piped());
    run_with(cargo, |cargo| {
        let mut done = HashSet::new();
        for line in BufReader::new(cargo.stdout.take().context("Cargo has no output")?).lines() {
            let message: Value = serde_json::from_str(&line?).unwrap_or_default();
            if message["reason"] == "compiler-artifact"
                && let Some(name) = message["target"]["name"].as_str().and_then(|name| all.get(name))
            {
                done.insert(name);
                report(format!("{} of {} crates", done.len(), all.len()));
            }
        }
        Ok(())
    })
}
