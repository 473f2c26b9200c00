//! `--steer` and `--adapter`, which several subcommands take.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use twofold_core::domain::character::Character;
use twofold_core::domain::character::traits::{self, Trait};
use twofold_core::domain::way::Way;
use twofold_core::formats::add_on_file::{self, AddOn};
use twofold_core::formats::card::Bundle;
use twofold_interface::{Engine, Shaping};

use crate::inputs;

const PEFT_FILES: [&str; 3] = ["adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"];

#[derive(clap::Args)]
pub struct Wanted {
    /// A trait's letter (O, C, E, A or N) or a control vector's GGUF file, and a strength from -1 to 1. It can be repeated
    #[arg(long, value_name = "NAME=STRENGTH", value_parser = steer)]
    steer: Vec<(String, f32)>,
    /// A LoRA: a GGUF file, or PEFT's folder or either file in it
    #[arg(long, value_name = "FILE")]
    adapter: Option<PathBuf>,
}

fn steer(text: &str) -> Result<(String, f32)> {
    let (name, strength) = text.rsplit_once('=').context("write it as NAME=STRENGTH, such as E=0.8")?;
    let strength = strength.trim().parse().ok().filter(|strength: &f32| strength.abs() <= 1.0);
    Ok((name.trim().into(), strength.context("the strength must be a number from -1 to 1")?))
}

pub fn ways() -> impl TypedValueParser<Value = Way> {
    PossibleValuesParser::new(Way::ALL.map(Way::id)).map(|id| Way::find(&id).expect("it is one of them"))
}

/// With those that PEFT keeps beside it.
fn files_at(path: &Path, way: Way) -> Result<Vec<(String, Vec<u8>)>> {
    let mut paths = if path.is_dir() { Vec::new() } else { vec![path.to_owned()] };
    let is_pefts = path.extension().is_some_and(|ending| ending == "json" || ending == "safetensors");
    if way == Way::Adapter && (path.is_dir() || is_pefts) {
        let beside = PEFT_FILES.map(|name| if path.is_dir() { path.join(name) } else { path.with_file_name(name) });
        paths.extend(beside.into_iter().filter(|own| own.exists() && own.extension() != path.extension()));
    }
    let read = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok((name, inputs::bytes_up_to(path, add_on_file::MOST_SOURCE_BYTES as u64)?))
    };
    paths.iter().map(read).collect()
}

pub async fn open(engine: &impl Engine, way: Way, path: &Path) -> Result<AddOn> {
    let opened = async { anyhow::Ok(AddOn::open(engine, way, files_at(path, way)?).await?) };
    opened.await.with_context(|| format!("cannot use {}", path.display()))
}

impl Wanted {
    /// Attaches all that it names.
    pub async fn attach(&self, engine: &impl Engine) -> Result<Shaping> {
        let (mut strengths, mut of_files) = ([0.0; 5], Shaping::default());
        for (name, strength) in &self.steer {
            if let Some(big) = Trait::find(name) {
                ensure!(strengths[big as usize] == 0.0, "--steer names {} twice", big.title());
                strengths[big as usize] = *strength;
            } else {
                ensure!(Path::new(name).exists(), "{name} is neither a file nor a trait's letter: O, C, E, A or N");
                of_files.vectors.push((open(engine, Way::Vector, name.as_ref()).await?.carried.name, *strength));
            }
        }
        if let Some(path) = &self.adapter {
            of_files.adapter = Some(open(engine, Way::Adapter, path).await?.carried.name);
        }
        let shaping = traits::steering(strengths).and(of_files);
        twofold_core::asking::providing::provide(engine, &shaping).await?;
        Ok(shaping)
    }
}

/// The character of a card, with the file attached that it needs to be made in `way`.
pub async fn equip(engine: &impl Engine, Bundle { character, files }: Bundle, way: Way) -> Result<Character> {
    if let Some(file) = character.carried(way).and_then(|carried| add_on_file::find(&files, &carried.name)) {
        AddOn::attach(engine, way, file.into(), String::new()).await?;
    }
    Ok(character)
}
