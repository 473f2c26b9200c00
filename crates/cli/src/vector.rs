//! `twofold vector`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use twofold_core::asking::contrast::Contrast;
use twofold_core::domain::opening::Opening;

use crate::{inputs, models};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("who").required(true).args(["character", "description"])))]
pub struct Vector {
    /// The GGUF file to write, which llama.cpp loads with --control-vector
    output: PathBuf,
    /// A built-in character's id, or a card file
    #[arg(long)]
    character: Option<String>,
    /// A system prompt, in place of a character
    #[arg(long)]
    description: Option<String>,
    /// A system prompt that the vector is to lead away from [default: no persona]
    #[arg(long)]
    opposite: Option<String>,
}

impl Vector {
    pub async fn run(self, model: &models::Chosen, as_json: bool, output: &mut impl Write) -> Result<()> {
        let opening = match &self.description {
            Some(description) => Opening::of_base_prompt(description.trim()),
            None => Opening::of_character(&inputs::character(self.character.as_deref())?),
        };
        let (engine, _) = models::load(model, models::Needs::Nothing).await?;
        let file = Contrast::new(opening, &self.opposite.unwrap_or_default()).vector(&engine, &|_| {}).await?;
        let path = self.output.display();
        std::fs::write(&self.output, file).with_context(|| format!("cannot write {path}"))?;
        let line = if as_json {
            json!({ "file": self.output }).to_string()
        } else {
            format!("Wrote {path}. Try it with --steer {path}=1")
        };
        Ok(writeln!(output, "{line}")?)
    }
}
