//! The three kinds of case, each run through the same code as the page.

use anyhow::Result;
use fancy_regex::RegexBuilder;
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use twofold_core::chat::turn::Scene;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::profile::{Fact, Origin, Profile};
use twofold_core::domain::settings::Settings;
use twofold_core::personalize::index::Index;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::personalize::learning::suggest;

use crate::journal::Journal;

const REPLY_TOKENS: usize = 64;
const BATCH: usize = 16;

/// A failure comes with what happened.
pub type Verdict = Result<(), String>;

#[derive(Deserialize)]
pub struct ProfileCase {
    facts: Vec<String>,
    question: String,
    fits: String,
    breaks: Option<String>,
}

#[derive(Deserialize)]
pub struct GeneralCase {
    question: String,
}

#[derive(Deserialize)]
pub struct LearningCase {
    known: Vec<String>,
    message: String,
    mentions: Option<String>,
    replaces: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Twofold,
    Naive,
    NoProfile,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Twofold, Self::Naive, Self::NoProfile];
}

pub struct Bench {
    pub engine: Journal,
    index: Index,
}

fn profile(facts: &[String]) -> Result<Profile> {
    Ok(Profile { facts: facts.iter().map(|fact| Fact::new(fact)).collect::<Result<_, _>>()?, ..Profile::new("") })
}

fn matches(pattern: &str, text: &str) -> Result<bool> {
    Ok(RegexBuilder::new(pattern).case_insensitive(true).build()?.is_match(text)?)
}

impl Bench {
    pub fn new(engine: Journal) -> Self {
        Self { engine, index: Index::default() }
    }

    /// A greedy reply must match `fits`, and not `breaks`.
    pub async fn profile(&self, cases: &[ProfileCase], method: Method) -> Result<Vec<Verdict>> {
        let pane = if method == Method::NoProfile { Pane::Plain } else { Pane::Profile };
        let settings = Settings {
            temperature: 0.0,
            length: REPLY_TOKENS,
            is_naive: method == Method::Naive,
            ..Settings::default()
        };
        let mut prompts = Vec::new();
        for case in cases {
            let scene = Scene { settings, ..Scene::new(profile(&case.facts)?, [pane].into(), "") };
            prompts.push(scene.plan(&self.engine, &self.index, &case.question, 0).await?.prompts[&pane].0.messages());
        }
        let judge = async |(case, messages): (&ProfileCase, Vec<twofold_interface::Message>)| {
            let asked = messages[messages.len() - 1].content.clone();
            let reply =
                twofold_core::asking::speech::write(&self.engine, messages, settings.sampling(), Vec::new()).await?;
            let breaks = case.breaks.as_ref().map_or(Ok(false), |pattern| matches(pattern, &reply))?;
            Ok(if matches(&case.fits, &reply)? && !breaks { Ok(()) } else { Err(format!("{asked} => {reply:?}")) })
        };
        futures::stream::iter(cases.iter().zip(prompts)).map(judge).buffered(BATCH).try_collect().await
    }

    /// Each question is asked under each of the profiles, and must be given no fact.
    pub async fn general(&self, cases: &[GeneralCase], profiles: &[ProfileCase]) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        for (GeneralCase { question }, ProfileCase { facts, .. }) in
            cases.iter().flat_map(|case| profiles.iter().map(move |profile| (case, profile)))
        {
            let scene = Scene::new(profile(facts)?, [Pane::Profile].into(), "");
            let plan = scene.plan(&self.engine, &self.index, question, 0).await?;
            let knowledge = Knowledge::new(&scene.profile, &[]);
            let given = plan.turn.replies[&Pane::Profile].uses.iter().find_map(|used| knowledge.wording(&used.id));
            verdicts.push(given.map_or(Ok(()), |fact| Err(format!("{question} <= {fact}"))));
        }
        Ok(verdicts)
    }

    /// One suggestion must match `mentions`, and the suggestions must supersede exactly `replaces`.
    pub async fn learning(&self, cases: &[LearningCase]) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        for LearningCase { known, message, mentions, replaces } in cases {
            let profile = profile(known)?;
            let suggestions = suggest(&self.engine, &self.index, &profile, &[], message, Origin::Typed).await?;
            let facts: Vec<_> = suggestions.iter().map(|suggestion| suggestion.fact.text.as_str()).collect();
            let replaced: Vec<_> = suggestions
                .iter()
                .filter_map(|suggestion| Some(&profile.fact(suggestion.replaces.as_ref()?)?.text))
                .collect();
            let is_found =
                mentions.as_ref().map_or(Ok(facts.is_empty()), |pattern| matches(pattern, &facts.join("\n")))?;
            let is_right = is_found && replaced.iter().copied().eq(replaces);
            verdicts.push(if is_right {
                Ok(())
            } else {
                Err(format!("{known:?} + {message} => {facts:?}, replacing {replaced:?}"))
            });
        }
        Ok(verdicts)
    }
}
