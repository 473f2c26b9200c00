//! The Stage's worlds. Each task is played through the same runs as the page's, by the model and by simpler players.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::Value;
use twofold_core::Id;
use twofold_core::domain::settings::Settings;
use twofold_core::lab::statistics::{interval, mean, share};
use twofold_core::stage::{BUILT_IN, Backstage, Run, Scenario};
use twofold_core::worlds::{Decision, Offer};
use twofold_interface::{AddOnRequest, Engine, Event, Events, Priority, Request, Scored};

use crate::bench::{Bench, profile};

/// The seeds of the workshop's tasks, which have no wording of their own. Tuning used none of them.
const WORKSHOP_SEEDS: std::ops::Range<u64> = 2000..2050;
/// As many as one loop can have. Voyager took 160.
const WORKSHOP_ROUND: usize = 50;
const WORKSHOP_ROUNDS: [usize; 2] = [1, 2];

#[derive(Clone, Default, Deserialize)]
pub struct Case {
    task: String,
    goal: Value,
    #[serde(default)]
    facts: Vec<String>,
    /// The titles of the products that suit the facts.
    #[serde(default)]
    suits: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Player {
    Model,
    /// The same, with every likelihood equal.
    EmbedderAlone,
    /// Takes the action that has the most of the query's words. So it too has the world's rules to lean on.
    SharedWords,
    Random,
    /// WebShop's rule: search for the whole task, open the first hit, and buy it as it is.
    FirstHit,
}

/// An engine whose chat model has no opinion.
struct Indifferent<'a, E>(&'a E);

impl<E: Engine> Engine for Indifferent<'_, E> {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        let event = match request {
            Request::Score { .. } => Event::Scored(Scored::default()),
            Request::Alternatives { .. } => Event::Alternatives(Vec::new()),
            request => return self.0.submit(request, priority),
        };
        futures::stream::iter([event]).boxed_local()
    }

    fn has_add_on(&self, name: &str) -> bool {
        self.0.has_add_on(name)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, priority: Priority) -> Events {
        self.0.submit_to_add_on(request, priority)
    }
}

fn by_shared_words(decision: &Decision) -> Option<&Offer> {
    let words = |text: &str| -> BTreeSet<_> {
        text.to_lowercase()
            .split(|mark: char| !mark.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect()
    };
    let said = words(&decision.query);
    let shared = |text: &String| Some(words(text)).map(|own| 100 * own.intersection(&said).count() / own.len().max(1));
    // An action that has no words, such as going on, beats one whose words were not said.
    let score = |offer: &&Offer| offer.meanings.iter().filter_map(shared).max().map_or(1, |share| 2 * share);
    decision.offers.iter().rev().max_by_key(score)
}

fn simple_move(run: &Run, player: Player) -> Option<String> {
    let world = run.world()?;
    let decision = world.decision(false)?;
    if player == Player::FirstHit {
        let mut tiles =
            world.draw().panels.into_iter().filter(|panel| panel.layout == twofold_core::worlds::Layout::Cards);
        return match run.lines.len() {
            0 => Some(format!("search[{}]", run.task())),
            1 => Some(format!("open[{}]", tiles.next()?.tiles[0].label)),
            2 => Some("buy[]".into()),
            _ => None,
        };
    }
    let roll =
        u64::from_str_radix(&Id::of(&(run.task(), run.settings.seed, run.lines.len())).as_str()[..12], 16).ok()?;
    let drawn = decision.offers.get((roll % decision.offers.len() as u64) as usize);
    if player == Player::Random { drawn } else { by_shared_words(&decision) }.map(|offer| offer.action.clone())
}

/// The built-in scenario, without its closing words.
fn scenario(id: &str) -> Result<Scenario> {
    let saved = BUILT_IN.iter().find(|saved| saved.id.as_str() == id).context("no such world")?;
    let mut scenario = Scenario::of_file(&saved.file)?;
    scenario.steps.truncate(1);
    Ok(scenario)
}

impl Bench {
    async fn play(&self, scenario: Scenario, seed: u64, facts: &[String], player: Player) -> Result<Run> {
        let (profile, mut run) =
            (profile(facts)?, Run::new(scenario, Settings { seed, ..Settings::default() }, &|_| None)?);
        run.may_use_profile = !facts.is_empty();
        let role = run.players()[0].clone();
        if ![Player::Model, Player::EmbedderAlone].contains(&player) {
            run.set_taken(&role, true);
        }
        let (engine, indifferent) = (&self.engine, &Indifferent(&self.engine));
        while run.ended.is_none() {
            match player {
                Player::Model => run.advance_for(&profile, &self.index, &backstage(engine)).await?,
                Player::EmbedderAlone => run.advance_for(&profile, &self.index, &backstage(indifferent)).await?,
                _ => match simple_move(&run, player) {
                    Some(action) => run.answer(&role, &action),
                    None => run.stop(),
                },
            }
        }
        Ok(run)
    }

    pub async fn play_all(&self, world: &str, cases: &[Case], player: Player) -> Result<Vec<Run>> {
        let play = async |case: &Case| {
            let mut scenario = scenario(world)?;
            scenario.task.clone_from(&case.task);
            scenario.world.iter_mut().for_each(|setting| setting.goal = case.goal.clone());
            self.play(scenario, 1, &case.facts, player).await
        };
        futures::stream::iter(cases).map(play).buffered(3).try_collect().await
    }

    /// How many different things one player with no character makes.
    pub async fn distinct_items(&self, seed: u64, rounds: usize, has_skills: bool, player: Player) -> Result<f64> {
        let mut scenario = scenario("workshop")?;
        scenario.cast.iter_mut().for_each(|part| part.character.clear());
        scenario.world.iter_mut().for_each(|setting| setting.without_skills = !has_skills);
        scenario.steps[0].times = Some(WORKSHOP_ROUND);
        scenario.steps[0].steps[0].who.truncate(1);
        scenario.steps = vec![scenario.steps[0].clone(); rounds];
        scenario.stop.iter_mut().for_each(|stop| stop.messages = Some(rounds * WORKSHOP_ROUND));
        let run = self.play(scenario, seed, &[], player).await?;
        Ok(run.world().and_then(|world| world.distinct_items()).context("no workshop")? as f64)
    }
}

fn backstage<E>(engine: &E) -> Backstage<'_, E> {
    Backstage { engine, library: &[], facts: &[], purchases: &[], show: &|_, _| {} }
}

pub fn has_succeeded(run: &Run) -> bool {
    run.world().and_then(|world| world.outcome()).is_some_and(|outcome| outcome.success)
}

pub fn print_share(title: &str, hits: &[bool]) {
    let right = hits.iter().filter(|&&hit| hit).count();
    let found = share(right, hits.len());
    let [rate, low, high] = [found.score, found.low, found.high].map(|share| 100.0 * share);
    println!("{title}: {right} of {}, {rate:.0}% ({low:.0} to {high:.0})", hits.len());
}

/// In points, with the interval of the paired differences.
fn print_lead(title: &str, ahead: &[bool], behind: &[bool]) {
    let leads: Vec<_> = ahead.iter().zip(behind).map(|(&a, &b)| 100.0 * (f64::from(a) - f64::from(b))).collect();
    let lead = interval(&leads);
    println!("{title}: {:.0} points ({:.0} to {:.0})", lead.score, lead.low, lead.high);
}

fn print_failures(name: &str, runs: &[Run], hits: &[bool]) {
    // The failures of a blind file are never shown, so that nothing is tuned to them.
    for (run, _) in runs.iter().zip(hits).filter(|(_, hit)| !**hit && !name.contains("-blind")) {
        let actions: Vec<_> = run
            .lines
            .iter()
            .map(|line| if line.choice.is_empty() { &line.text } else { &line.choice }.as_str())
            .collect();
        let wanted = run.world().and_then(|world| world.outcome()).map(|outcome| outcome.wanted).unwrap_or_default();
        println!("    {}\n        {}\n        {wanted}", run.task(), actions.join(" "));
    }
}

fn players(world: &str, has_baselines: bool) -> Vec<Player> {
    let baselines = [Player::EmbedderAlone, Player::SharedWords, Player::Random].into_iter();
    let baselines = baselines.chain((world == "shop").then_some(Player::FirstHit)).filter(|_| has_baselines);
    [Player::Model].into_iter().chain(baselines).collect()
}

pub async fn tasks(bench: &Bench, world: &str, name: &str, cases: &[Case], has_baselines: bool) -> Result<()> {
    let mut models = Vec::new();
    for player in players(world, has_baselines) {
        let runs = bench.play_all(world, cases, player).await?;
        let hits: Vec<_> = runs.iter().map(has_succeeded).collect();
        let scores: Vec<_> = runs.iter().filter_map(|run| Some(run.world()?.outcome()?.score)).collect();
        print_share(&format!("{name}, {player:?}, score {:.2}, success", mean(&scores)), &hits);
        if player == Player::Model {
            print_failures(name, &runs, &hits);
            models = hits;
        } else if player == Player::FirstHit {
            print_lead(&format!("{name}, the model's lead over that"), &models, &hits);
        }
    }
    Ok(())
}

pub fn suit(runs: &[Run], cases: &[Case]) -> Vec<bool> {
    let suits = |(run, case): (&Run, &Case)| {
        let result = run.world().map(|world| world.result()).unwrap_or_default();
        case.suits.iter().any(|title| result.contains(&format!("the {title} (")))
    };
    runs.iter().zip(cases).map(suits).collect()
}

pub async fn suits(bench: &Bench, name: &str, cases: &[Case], has_baselines: bool) -> Result<()> {
    let runs = bench.play_all("shop", cases, Player::Model).await?;
    let knowing = suit(&runs, cases);
    print_share(&format!("{name}, Model, with the profile"), &knowing);
    print_failures(name, &runs, &knowing);
    let strangers: Vec<_> = cases.iter().map(|case| Case { facts: Vec::new(), ..case.clone() }).collect();
    for player in players("shop", true).into_iter().filter(|_| has_baselines) {
        let (cases, how) =
            if player == Player::EmbedderAlone { (cases, "with the") } else { (&strangers[..], "with no") };
        let hits = suit(&bench.play_all("shop", cases, player).await?, cases);
        print_share(&format!("{name}, {player:?}, {how} profile"), &hits);
        if player == Player::Model {
            print_lead(&format!("{name}, the profile's lead over that"), &knowing, &hits);
        }
    }
    Ok(())
}

pub async fn workshop(bench: &Bench, has_baselines: bool) -> Result<()> {
    let players = players("workshop", has_baselines);
    for (rounds, &player) in WORKSHOP_ROUNDS.into_iter().flat_map(|rounds| players.iter().map(move |one| (rounds, one)))
    {
        let steps = rounds * WORKSHOP_ROUND;
        let (mut with, mut without) = (Vec::new(), Vec::new());
        for seed in WORKSHOP_SEEDS {
            with.push(bench.distinct_items(seed, rounds, true, player).await?);
            without.push(bench.distinct_items(seed, rounds, false, player).await?);
        }
        let ratios: Vec<_> =
            with.iter().zip(&without).map(|(with, without)| (with.max(1.0) / without.max(1.0)).ln()).collect();
        let [with, without] = [with, without]
            .map(|counts| interval(&counts))
            .map(|one| format!("{:.1} ({:.1} to {:.1})", one.score, one.low, one.high));
        let ratio = interval(&ratios);
        let [ratio, low, high] = [ratio.score, ratio.low, ratio.high].map(f64::exp);
        println!(
            "workshop, {player:?}, items in {steps} steps: {with} with skills, {without} without, {ratio:.2} times ({low:.2} to {high:.2})"
        );
    }
    Ok(())
}
