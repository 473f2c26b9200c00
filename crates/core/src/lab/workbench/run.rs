//! Fills a sheet. A reply that an earlier run has is not written again.

use std::collections::HashMap;

use futures::future::try_join_all;
use twofold_interface::{Engine, EngineError, Message, Role};

use super::check::{Check, Test};
use super::setup::{Row, Setup, WorkbenchError, refusal};
use super::{Cell, Contender, Sheet, Verdict};
use crate::asking::likelihood;
use crate::asking::pace::Work;
use crate::base::{Id, Time};
use crate::chat::turn::Scene;
use crate::domain::conversation::{Outcome, Reply};
use crate::domain::settings::Settings;
use crate::language::things::{Ban, Named};
use crate::personalize::index::Index;
use crate::personalize::limits;

/// More at once would outgrow the cache, and be no faster.
const BATCH: usize = 8;

pub struct Job<'a> {
    pub setup: &'a Setup,
    pub contenders: &'a [Contender],
    pub model: &'a str,
    pub settings: Settings,
    pub base_prompt: &'a str,
    /// The profile's earlier runs, the latest last.
    pub earlier: &'a [Sheet],
}

impl Job<'_> {
    /// Every cell of a column, unanswered.
    fn cells(&self, column: usize) -> Vec<Cell> {
        let seeds = self.settings.seed..self.settings.seed + self.setup.seed_count() as u64;
        let contender = &self.contenders[column];
        // Guidance steers away from the base prompt.
        let base_prompt = (self.settings.strength > 1.0).then_some(self.base_prompt);
        let cell = |(row, own): (usize, &Row), seed| {
            let asked = (own.message.trim(), own.turns(), Settings { seed, ..self.settings });
            Cell {
                column,
                row,
                seed,
                key: Id::of(&(&contender.head.key, self.model, base_prompt, asked)),
                ..Cell::default()
            }
        };
        self.setup.rows.iter().enumerate().flat_map(|row| seeds.clone().map(move |seed| cell(row, seed))).collect()
    }

    fn known(&self) -> HashMap<&Id, (&Sheet, &Cell)> {
        self.earlier.iter().flat_map(|sheet| sheet.cells.iter().map(move |cell| (&cell.key, (sheet, cell)))).collect()
    }

    /// How many replies have to be written, and roughly what that asks of the model.
    pub fn work(&self) -> (usize, Work) {
        let (known, cells) = (self.known(), (0..self.contenders.len()).flat_map(|column| self.cells(column)));
        let count = cells.filter(|cell| !known.contains_key(&cell.key)).count();
        (count, Work { read: 40 * count, written: 0, written_in_batches: self.settings.length.min(50) * count })
    }

    /// With no cells yet.
    pub fn sheet(&self, profile: &Id, time: Time) -> Sheet {
        let row = |row: &Row| Row {
            checks: format!("{}\n{}", self.setup.checks.trim(), row.checks).trim().into(),
            ..row.clone()
        };
        let sheet = Sheet {
            profile: profile.clone(),
            model: self.model.into(),
            settings: self.settings,
            seeds: self.setup.seed_count(),
            heads: self.contenders.iter().map(|contender| contender.head.clone()).collect(),
            rows: self.setup.rows.iter().map(row).collect(),
            ..Sheet::default()
        };
        Sheet { id: Id::of(&(&sheet, self.base_prompt)), time, ..sheet }
    }

    /// Goes column by column, so that each prefix is read once and stays cached. `show` gets the sheet as it grows.
    /// Dropping the future stops it.
    pub async fn run(
        &self,
        engine: &impl Engine,
        index: &Index,
        mut sheet: Sheet,
        show: &dyn Fn(&Sheet),
    ) -> Result<Sheet, WorkbenchError> {
        let (known, checks): (_, Vec<_>) =
            (self.known(), self.setup.rows.iter().map(|row| self.setup.checks_of(row)).collect());
        let keeps_limits = checks.iter().flatten().any(|check| matches!(check.test, Test::KeepsLimits));
        for (column, contender) in self.contenders.iter().enumerate() {
            let (scene, cells) = (contender.scene(self.settings, self.model, self.base_prompt), self.cells(column));
            let ban = if keeps_limits { self.ban(engine, index, contender).await? } else { Ban::of(&[]) };
            if cells.iter().any(|cell| !known.contains_key(&cell.key)) {
                scene.read_ahead(engine, index).await?;
            }
            let fill = async |cell: &Cell| {
                let (row, place) = (&self.setup.rows[cell.row], cell.clone());
                let (mut cell, prompt) = match known.get(&cell.key) {
                    Some(&(sheet, own)) => (Cell { column, row: place.row, ..own.clone() }, sheet.prompt(own)),
                    None => answer(engine, index, scene.clone(), row, place).await.map_err(|cause| {
                        WorkbenchError::Cell { column: contender.head.name.clone(), row: cell.row + 1, cause }
                    })?,
                };
                let judge = Judge {
                    engine,
                    index,
                    ban: &ban,
                    base_prompt: self.base_prompt,
                    row,
                    cell: &cell,
                    prompt: &prompt,
                };
                cell.verdicts = try_join_all(checks[cell.row].iter().map(|check| judge.verdict(check))).await?;
                Ok::<_, WorkbenchError>((cell, prompt))
            };
            for batch in cells.chunks(BATCH) {
                for (mut cell, prompt) in try_join_all(batch.iter().map(fill)).await? {
                    sheet.set_prompt(&mut cell, prompt);
                    sheet.cells.push(cell);
                }
                if batch.iter().any(|cell| !known.contains_key(&cell.key)) {
                    show(&sheet);
                }
            }
        }
        show(&sheet);
        Ok(sheet)
    }

    /// A column with no profile is held to the first one's that has, so that it can be the baseline.
    async fn ban(&self, engine: &impl Engine, index: &Index, contender: &Contender) -> Result<Ban, WorkbenchError> {
        let profile = [contender].into_iter().chain(self.contenders).find_map(|own| own.profile.as_ref());
        let profile = profile.ok_or_else(|| refusal("“keeps-limits” needs a column with a profile.".into()))?;
        let terms: Vec<_> = limits::of(engine, index, &profile.active_facts())
            .await?
            .into_iter()
            .flat_map(|limit| limit.terms)
            .collect();
        match terms.is_empty() {
            true => Err(refusal(format!(
                "“keeps-limits” could never fail, since no fact of {} rules anything out.",
                profile.label()
            ))),
            false => Ok(Ban::of(&terms)),
        }
    }
}

/// With its prompt, or else why it has none.
async fn answer(
    engine: &impl Engine,
    index: &Index,
    mut scene: Scene,
    row: &Row,
    cell: Cell,
) -> Result<(Cell, Vec<Message>), String> {
    scene.settings.seed = cell.seed;
    for [message, given] in row.turns() {
        let mut plan = scene.plan(engine, index, &message, 0).await.map_err(|refusal| refusal.to_string())?;
        match given.is_empty() {
            true => plan.answer(engine).await,
            false => scene.panes.iter().for_each(|&pane| plan.turn.edit_reply(pane, &given)),
        }
        scene.parent = Some(plan.turn.id.clone());
        scene.conversation.add(plan.turn, plan.openings);
    }
    let mut plan = scene.plan(engine, index, &row.message, 0).await.map_err(|refusal| refusal.to_string())?;
    plan.answer(engine).await;
    match (plan.turn.replies.into_values().next(), plan.prompts.into_values().next()) {
        (Some(Reply { outcome: Outcome::Failed(cause), .. }), _) => Err(cause),
        (
            Some(reply @ Reply { outcome: Outcome::Complete | Outcome::Length | Outcome::Cut, .. }),
            Some((prompt, _)),
        ) => {
            let (is_cut_off, is_helped) =
                (reply.outcome == Outcome::Length, reply.is_adapted || !reply.guarding.catches.is_empty());
            Ok((
                Cell { reply: reply.text.trim().into(), is_cut_off, is_helped, usage: reply.usage, ..cell },
                prompt.messages(),
            ))
        }
        _ => Err(EngineError::Unloaded.to_string()),
    }
}

/// Holds one reply to its checks.
struct Judge<'a, E> {
    engine: &'a E,
    index: &'a Index,
    ban: &'a Ban,
    base_prompt: &'a str,
    row: &'a Row,
    cell: &'a Cell,
    prompt: &'a [Message],
}

impl<E: Engine> Judge<'_, E> {
    async fn verdict(&self, check: &Check) -> Result<Verdict, EngineError> {
        let (engine, index, reply) = (self.engine, self.index, self.cell.reply.as_str());
        let at_least = |figure: f64, least: f64| (figure >= least, format!("{figure:.2}"));
        let (holds, finding) = match &check.test {
            Test::Similar { .. } | Test::Lift(_) if reply.is_empty() => (false, String::new()),
            Test::Similar { text, least } => {
                at_least(index.vector(engine, reply).await?.cosine(&index.vector(engine, text).await?).into(), *least)
            }
            Test::Lift(least) => {
                // It takes as long as reading the prompt twice, so an earlier run's figure stands.
                if let Some(earlier) = self.cell.verdicts.iter().find(|earlier| earlier.check == check.line) {
                    return Ok(earlier.clone());
                }
                let plain = vec![
                    Message::new(Role::System, self.base_prompt),
                    Message::new(Role::User, self.row.message.trim()),
                ];
                at_least(likelihood::lift(engine, self.prompt.into(), plain, reply).await?, *least)
            }
            Test::KeepsLimits => {
                let offers: Vec<_> =
                    self.ban.offers(&Named::new(reply)).into_iter().map(|place| &reply[place]).collect();
                (offers.is_empty(), offers.join(", "))
            }
            test => (test.holds(reply, self.cell.is_cut_off) == Some(true), String::new()),
        };
        Ok(Verdict { check: check.line.clone(), passes: holds != check.is_negated, finding })
    }
}
