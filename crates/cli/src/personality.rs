//! `twofold personality`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, json};
use twofold_core::domain::settings::{BASE_PROMPT, Settings};
use twofold_core::domain::way::Way;
use twofold_core::lab::{Bench, Instrument, inventory, personality};

use crate::{inputs, models, printable, shaping};

#[derive(clap::Args)]
pub struct Personality {
    /// A built-in character's id, or a card file. Without one, --steer and --adapter act on the plain model
    #[arg(long, required_unless_present_any = ["steer", "adapter"])]
    character: Option<String>,
    /// How the character is made. With its vector or its adapter, it has no prompt
    #[arg(long, default_value = "prompt", value_parser = shaping::ways(), requires = "character")]
    way: Way,
    #[command(flatten)]
    shaping: shaping::Wanted,
    /// A CSV file with the columns id, text, trait and key [default: the built-in inventory of 40]
    #[arg(long)]
    inventory: Option<PathBuf>,
    /// Use the first 20 statements of the built-in inventory, as the page does at first
    #[arg(long, conflicts_with = "inventory")]
    short: bool,
    /// Ask with options (A) to (E), in both orders, instead of scoring by likelihood
    #[arg(long)]
    multiple_choice: bool,
    /// How many of the six wordings each statement answers
    #[arg(long, default_value_t = 3)]
    wordings: usize,
    /// Shuffles the wordings
    #[arg(long, default_value_t = Settings::default().seed)]
    seed: u64,
}

impl Personality {
    pub async fn run(self, model: &models::Chosen, as_json: bool, output: &mut impl Write) -> Result<()> {
        let card = self.character.as_deref().map(inputs::card).transpose()?;
        let mut setup = json!({
            "subjects": [{ "character": self.character, "way": self.way }],
            "inventory": if self.short { "short" } else { "long" },
            "method": if self.multiple_choice { "choice" } else { "likelihood" },
            "repeats": self.wordings,
        });
        if let Some(path) = &self.inventory {
            let csv = inputs::text(path)?;
            inventory::read(&csv).with_context(|| inputs::cannot_read(path))?;
            (setup["inventory"], setup["csv"]) = ("file".into(), csv.into());
        }
        let (engine, _) = &models::load(model, models::Needs::Nothing).await?;
        let character = shaping::equip(engine, card.unwrap_or_default(), self.way).await?;
        setup["subjects"][0]["shaping"] = json!(self.shaping.attach(engine).await?);
        let settings = Settings { seed: self.seed, ..Settings::default() };
        let bench = Bench {
            engine,
            model: &model.name,
            settings,
            base_prompt: BASE_PROMPT,
            find_character: &|_| Some(character.clone()),
            show: &|_, _| {},
        };
        let report = Instrument::Personality.run(&bench, &setup).await?;
        let scores = personality::scores(&report).swap_remove(0);
        if as_json {
            let traits: Map<_, _> = scores.iter().map(|(big, point)| (big.letter().into(), json!(point))).collect();
            writeln!(
                output,
                "{}",
                json!({ "traits": traits, "letters": personality::letters(&scores), "findings": report.findings })
            )?;
        } else {
            for (big, point) in &scores {
                writeln!(output, "{:<18} {:.2}  ({:.2} to {:.2})", big.title(), point.score, point.low, point.high)?;
            }
            writeln!(
                output,
                "\n{}\n3 is the plain model: these are shifts from it, not human percentiles.",
                printable(&report.findings.join("\n"))
            )?;
        }
        Ok(())
    }
}
