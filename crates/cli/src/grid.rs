//! `twofold grid`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use twofold_core::Id;
use twofold_core::domain::character::Character;
use twofold_core::domain::profile::Profile;
use twofold_core::domain::settings::{BASE_PROMPT, Settings};
use twofold_core::lab::workbench::{Cell, Column, Finder, Job, Rows, Setup, SharedSetup, Sheet, read_rows};
use twofold_core::personalize::index::Index;
use twofold_core::personalize::retrieval::needs_multilingual;

use crate::models::Needs;
use crate::{inputs, models, printable};

#[derive(clap::Args)]
pub struct Grid {
    /// A set-up that the page's workbench saved, or a CSV with the columns message, expected and earlier
    file: PathBuf,
    /// A built-in character's id, or a card file. Each is a column, for each --profile
    #[arg(long)]
    character: Vec<String>,
    /// The page's export, or a text file with one fact on each line. Each is a column, for each --character
    #[arg(long)]
    profile: Vec<PathBuf>,
    /// How many seeds each cell is answered under [default: the file's, or 1]
    #[arg(long)]
    seeds: Option<usize>,
    /// Exit with status 1 if a column passes a smaller share than this, from 0 to 1
    #[arg(long)]
    min_rate: Option<f64>,
    /// Also write the run to this file, as a web page
    #[arg(long)]
    report: Option<PathBuf>,
    /// Also write the run to this file, as a config for promptfoo
    #[arg(long)]
    promptfoo: Option<PathBuf>,
}

fn tell(notes: &[String]) {
    notes.iter().for_each(|note| eprintln!("{}", printable(note)));
}

impl Grid {
    fn read(&self) -> Result<SharedSetup> {
        let text = inputs::text(&self.file)?;
        if SharedSetup::is_meant_by(&text) {
            return SharedSetup::read(&text).with_context(|| inputs::cannot_read(&self.file));
        }
        let Rows { rows, notes } = read_rows(&text).with_context(|| inputs::cannot_read(&self.file))?;
        tell(&notes);
        let (setup, settings) = (Setup { rows, ..Setup::default() }, Settings::default());
        Ok(SharedSetup {
            setup,
            characters: Vec::new(),
            profiles: Vec::new(),
            settings,
            base_prompt: BASE_PROMPT.into(),
        })
    }

    /// The file's set-up with the flags' columns after its own, and all that they name.
    fn set_up(&self) -> Result<(SharedSetup, Vec<Profile>)> {
        let mut shared = self.read()?;
        let characters: Vec<Character> =
            self.character.iter().map(|name| inputs::character(Some(name))).collect::<Result<_>>()?;
        let mut profiles: Vec<_> = self.profile.iter().map(|path| inputs::profile(path)).collect::<Result<_>>()?;
        let or_none = |ids: Vec<Id>| if ids.is_empty() { vec![Id::default()] } else { ids };
        if shared.setup.columns.is_empty() || !characters.is_empty() || !profiles.is_empty() {
            for character in or_none(characters.iter().map(|own| own.id.clone()).collect()) {
                let column = |profile| Column { character: character.clone(), profile, ..Column::default() };
                shared
                    .setup
                    .columns
                    .extend(or_none(profiles.iter().map(|own| own.id.clone()).collect()).into_iter().map(column));
            }
        }
        shared.characters.extend(characters);
        profiles.extend(shared.profiles.iter().map(|own| own.profile().clone()));
        shared.setup = Setup { seeds: self.seeds.or(shared.setup.seeds), ..shared.setup }.checked()?;
        Ok((shared, profiles))
    }

    pub async fn run(self, model: &models::Chosen, as_json: bool, output: &mut impl Write) -> Result<()> {
        ensure!(self.min_rate.is_none_or(|rate| (0.0..=1.0).contains(&rate)), "--min-rate must be from 0 to 1");
        let (shared, profiles) = self.set_up()?;
        let (setup, base_prompt) = (&shared.setup, shared.base_prompt.as_str());
        let mut contenders =
            setup.contenders(Finder { character: &|id| shared.character(id), profiles: &profiles, base_prompt })?;
        // A list of facts has no name, and the model must not be given its file's.
        for (contender, column) in contenders.iter_mut().zip(&setup.columns) {
            let file =
                profiles.iter().zip(&self.profile).find(|(own, _)| own.id == column.profile && own.name.is_empty());
            if let Some((own, path)) = file {
                let (start, _) = contender.head.name.rsplit_once(&own.label()).unwrap_or_default();
                contender.head.name = format!("{start}{}", path.file_stem().unwrap_or_default().to_string_lossy());
            }
        }
        let needs = match profiles.iter().max_by_key(|own| needs_multilingual(own)) {
            Some(profile) => Needs::Judges(profile),
            None if setup.needs_embedder() => Needs::Embedder,
            None => Needs::Nothing,
        };
        let (engine, info) = models::load(model, needs).await?;
        let job = Job {
            setup,
            contenders: &contenders,
            model: &model.name,
            settings: shared.settings.within(info.context),
            base_prompt,
            earlier: &[],
        };
        let sheet = job.run(&engine, &Index::default(), job.sheet(&Id::default(), 0), &|_| {}).await?;

        let write = |path: &PathBuf, text: String| {
            std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
        };
        self.report.iter().try_for_each(|path| write(path, sheet.to_html()))?;
        if let Some(path) = &self.promptfoo {
            let (config, notes) = sheet.to_promptfoo();
            tell(&notes);
            write(path, config)?;
        }
        let printed = if as_json {
            writeln!(output, "{}", to_json(&sheet))
        } else {
            write!(output, "{}", printable(&to_text(&sheet)))
        };
        // A reader that has left must not let a failing build pass.
        for (column, head) in sheet.heads.iter().enumerate() {
            let score = sheet.score(column);
            let is_enough = self.min_rate.is_none_or(|least| score.rate().is_some_and(|rate| rate >= least));
            ensure!(is_enough, "{} is below --min-rate: {}", head.name, score.to_string().to_lowercase());
        }
        Ok(printed?)
    }
}

fn to_json(sheet: &Sheet) -> Value {
    let column = |place: usize| {
        let score = sheet.score(place);
        json!({ "name": sheet.heads[place].name, "passed": score.passed, "total": score.total, "unchecked": score.unchecked })
    };
    let cell = |cell: &Cell| {
        json!({
            "column": cell.column, "row": cell.row, "seed": cell.seed, "message": sheet.rows[cell.row].message,
            "prompt": sheet.prompt(cell), "reply": cell.reply, "passed": cell.passes(), "checks": cell.verdicts, "usage": cell.usage,
        })
    };
    json!({
        "columns": Value::from_iter((0..sheet.heads.len()).map(column)),
        "cells": Value::from_iter(sheet.cells.iter().map(cell)),
        "findings": sheet.findings(),
    })
}

fn to_text(sheet: &Sheet) -> String {
    let mut text = String::new();
    for (row, columns) in sheet.rows.iter().zip(sheet.matrix()) {
        text += &format!("── {} ──\n", row.message);
        for cell in columns.into_iter().flatten() {
            text += &format!("[{}] {}: {}\n", cell.standing(), sheet.heads[cell.column].name, cell.reply);
            text.extend(
                cell.verdicts.iter().filter(|verdict| !verdict.passes).map(|verdict| format!("    {verdict}\n")),
            );
        }
        text += "\n";
    }
    text.extend(
        sheet.heads.iter().enumerate().map(|(column, head)| format!("{}: {}\n", head.name, sheet.score(column))),
    );
    text.extend(sheet.findings().into_iter().map(|finding| finding + "\n"));
    text
}
