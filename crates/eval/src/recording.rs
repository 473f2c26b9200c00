//! `cargo xtask record`: has the real model answer the suggestions, and run the built-in lessons, instruments and scenarios.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures::StreamExt;
use futures::future::try_join_all;
use serde_json::{Value, json};
use twofold_catalogue::{CATALOGUE, Model, add_ons};
use twofold_core::Id;
use twofold_core::chat::round::Seated;
use twofold_core::chat::turn::Scene;
use twofold_core::domain::character::{self, Character};
use twofold_core::domain::library::FACES;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::preferences::Preferences;
use twofold_core::domain::profile::{self, Origin, Profile};
use twofold_core::domain::settings::Options;
use twofold_core::lab::lens::{Lens, Word};
use twofold_core::lab::{self, Instrument};
use twofold_core::lesson::LESSONS;
use twofold_core::personalize::index::Index;
use twofold_core::recording::{self, Content, RecordedReply, RecordedWord, Recording, STARTERS};
use twofold_core::report::rounded;
use twofold_core::stage::{self, Backstage, Run};
use twofold_interface::{AddOnRequest, Engine, EngineError, Event, Events, LoadError, Priority, Request};

use crate::bench::{hash, root, runtime};

const FILE: &str = "public/data/recordings.jsonl";

fn model() -> &'static Model {
    &CATALOGUE.chat[0]
}

/// One thing to record.
enum Script {
    /// The scene has one pane.
    Reply(Box<Scene>, Pane, &'static str),
    Report(Instrument, Value, Options),
    Run(Box<Run>),
}

fn find_character(id: &str) -> Option<Character> {
    Character::built_in(id).cloned()
}

/// By their keys.
fn scripts() -> Result<BTreeMap<Id, Script>> {
    let scene = |pane: Pane, character: &Character, profile: &Profile| Scene {
        character: character.clone(),
        ..Scene::new(profile.clone(), [pane].into(), &recording::label(&model().name))
    };
    let (mut scripts, first, example) = (Vec::new(), &character::BUILT_IN[0], &profile::BUILT_IN[0]);
    // Whatever one press on the first screen can change.
    for (_, message) in STARTERS {
        let faces = character::BUILT_IN[..FACES].iter().map(|face| (Pane::Role, face, example));
        let examples = profile::BUILT_IN.iter().filter(|own| own.is_example).map(|own| (Pane::Profile, first, own));
        for (pane, character, profile) in faces.chain(examples).chain(Pane::ALL.map(|pane| (pane, first, example))) {
            scripts.push(Script::Reply(scene(pane, character, profile).into(), pane, message));
        }
    }
    for (lesson, step) in LESSONS.iter().flat_map(|lesson| lesson.steps.iter().map(move |step| (lesson, step))) {
        let Options { settings, base_prompt, panes } = step.options();
        if let Some(question) = &step.compare {
            let character = lesson.character(&question.character).context("a lesson names no character")?;
            let scene = |pane| Scene {
                settings,
                base_prompt: base_prompt.clone(),
                ..scene(pane, character, lesson.person(step).profile())
            };
            scripts.extend(panes.iter().map(|&pane| Script::Reply(scene(pane).into(), pane, &question.message)));
            for seat in question.seats() {
                let seated = Seated::find(&seat, Some(character.clone()), &[]).context("a character lacks a way")?;
                scripts.push(Script::Reply(seated.scene(&scene(seat.pane())).into(), seat.pane(), &question.message));
            }
        }
        let trial = step.lab.as_ref().and_then(|trial| trial.resolve());
        scripts.extend(trial.map(|(instrument, setup)| Script::Report(instrument, setup, step.options())));
        if let Some(scenario) = step.stage.as_ref().and_then(|id| lesson.scenario(id)) {
            scripts.push(Script::Run(Run::prepare(scenario, None, settings, &find_character)?.into()));
        }
    }
    let usual = Preferences::default().options();
    scripts.extend(Instrument::ALL.map(|instrument| Script::Report(instrument, instrument.example(), usual.clone())));
    for scenario in stage::BUILT_IN.iter() {
        let run = Run::prepare(scenario, None, usual.settings, &find_character)?;
        // Nobody can stand in for the visitor in a recording.
        scripts.extend(run.taken.is_empty().then(|| Script::Run(run.into())));
    }
    Ok(scripts.into_iter().map(|script| (script.key(), script)).collect())
}

impl Script {
    fn key(&self) -> Id {
        match self {
            Self::Reply(scene, pane, message) => RecordedReply::key(scene, *pane, message),
            Self::Report(instrument, setup, options) => recording::key_of_report(*instrument, setup, options),
            Self::Run(run) => recording::key_of_run(run),
        }
    }

    fn title(&self) -> String {
        match self {
            Self::Reply(scene, pane, message) => {
                format!("{}, {}, {}: {message}", pane.id(), scene.character.name, scene.profile.name)
            }
            Self::Report(instrument, ..) => instrument.title().into(),
            Self::Run(run) => run.scenario.title.clone(),
        }
    }

    async fn record(&self, engine: &impl Engine, index: &Index) -> Result<Content> {
        let label = recording::label(&model().name);
        Ok(match self {
            Self::Reply(scene, pane, message) => {
                Content::Reply(reply(engine, index, scene, *pane, message).await?.into())
            }
            Self::Report(instrument, setup, Options { settings, base_prompt, .. }) => {
                let (settings, find_character) = (*settings, &find_character);
                let bench =
                    lab::Bench { engine, model: &label, settings, base_prompt, find_character, show: &|_, _| {} };
                Content::Report(instrument.run(&bench, setup).await?.into())
            }
            Self::Run(run) => {
                let mut run = run.clone();
                (run.id, run.model) = (Id::default(), label);
                let backstage =
                    Backstage { engine, library: &character::BUILT_IN, facts: &[], purchases: &[], show: &|_, _| {} };
                while run.ended.is_none() {
                    run.advance(&backstage).await?;
                }
                if run.can_go_on() {
                    run.answer_alone(&backstage).await?;
                }
                Content::Run(run)
            }
        })
    }

    /// Goes as far as the first requests for the chat model's words or scores, which takes a moment.
    async fn stamp(&self, engine: &impl Engine, index: &Index, files: &Id) -> Id {
        let probe = Probe { engine, asked: RefCell::default() };
        drop(self.record(&probe, index).await);
        Id::of(&(files, probe.asked))
    }
}

async fn reply(engine: &impl Engine, index: &Index, scene: &Scene, pane: Pane, message: &str) -> Result<RecordedReply> {
    let mut plan = scene.plan(engine, index, message, 0).await?;
    plan.answer(engine).await;
    let (prompt, mut reply) = (&plan.prompts[&pane].0, plan.turn.replies[&pane].clone());
    // These depend on what ran before.
    reply.usage.cached = 0;
    for fact in plan.suggestions.iter_mut().map(|suggestion| &mut suggestion.fact) {
        let limits = reply.guarding.catches.iter_mut().map(|catch| &mut catch.limit).chain(&mut reply.guarding.doubts);
        limits.filter(|limit| **limit == fact.id).for_each(|limit| *limit = Id::of(&fact.text));
        (fact.id, fact.origin) = (Id::of(&fact.text), Origin::Typed);
    }
    let lens = Lens::new(prompt, pane, &scene.base_prompt, &reply.text)
        .adapted(reply.is_adapted)
        .shaped(reply.shaping.clone());
    let word = async |word: Word| {
        let lists = lens.alternatives(engine, &word).await?.into_iter();
        let lists =
            lists.map(|(_, list)| list.into_iter().map(|own| (own.text, rounded(own.logprob.into()) as f32)).collect());
        anyhow::Ok(RecordedWord(word.range.end, [word.character, word.profile].map(rounded), lists.collect()))
    };
    let words = try_join_all(lens.words(engine).await?.into_iter().map(word)).await?;
    let layout = engine.lay_out(prompt.messages()).await?;
    Ok(RecordedReply { reply, opening: plan.openings.remove(0), suggestions: plan.suggestions, layout, words })
}

/// Notes what the chat model is asked to write or score, and refuses it. All else goes through.
struct Probe<'a, E> {
    engine: &'a E,
    asked: RefCell<Vec<Value>>,
}

impl<E> Probe<'_, E> {
    fn refuse(&self, request: Value) -> Events {
        self.asked.borrow_mut().push(request);
        futures::stream::iter([Event::Failed(EngineError::Unloaded)]).boxed_local()
    }
}

impl<E: Engine> Engine for Probe<'_, E> {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        match request {
            Request::LayOut { .. } | Request::Embed { .. } => self.engine.submit(request, priority),
            request => self.refuse(json!(request)),
        }
    }

    fn has_add_on(&self, name: &str) -> bool {
        self.engine.has_add_on(name)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, priority: Priority) -> Events {
        match request {
            AddOnRequest::Classify { .. } => self.engine.submit_to_add_on(request, priority),
            request => self.refuse(json!(request)),
        }
    }

    async fn provide(&self, name: &str) -> Result<bool, LoadError> {
        let file = add_ons::on_demand(model()).find(|file| file.name == name);
        self.asked.borrow_mut().push(json!(file.and_then(|file| hash(&file).ok())));
        self.engine.provide(name).await
    }
}

/// The hash of the weights' sources and of the trained files.
fn files() -> Result<Id> {
    let sources = [model()].into_iter().chain(CATALOGUE.helpers()).map(|model| (&model.revision, model.bytes));
    let trained: Vec<_> = add_ons::trained(Some(model())).map(|file| hash(&file)).collect::<Result<_>>()?;
    Ok(Id::of(&(sources.collect::<Vec<_>>(), trained)))
}

/// Makes those that are missing or stale, or else all.
pub async fn run(is_all: bool) -> Result<()> {
    let (engine, index, files, mut lines) = (runtime(model(), false)?, Index::default(), files()?, String::new());
    for (key, script) in scripts()? {
        let stamp = script.stamp(&engine, &index, &files).await;
        let recording = match recording::find(&key).filter(|kept| kept.stamp == stamp && !is_all) {
            Some(kept) => kept.clone(),
            None => {
                println!("{}", script.title());
                Recording { key, stamp, content: script.record(&engine, &index).await? }
            }
        };
        lines += &(serde_json::to_string(&recording)? + "\n");
    }
    Ok(std::fs::write(root().join(FILE), lines)?)
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;

    #[test]
    fn no_recording_is_missing_stale_or_left_over() -> Result<()> {
        let (engine, index, files, scripts) = (runtime(model(), false)?, Index::default(), files()?, scripts()?);
        let is_stale = |(key, script): &(&Id, &Script)| {
            recording::find(key).is_none_or(|kept| kept.stamp != block_on(script.stamp(&engine, &index, &files)))
        };
        let stale: Vec<_> = scripts.iter().filter(is_stale).map(|(_, script)| script.title()).collect();
        assert!(stale.is_empty() && recording::count() == scripts.len(), "run cargo xtask record: {stale:#?}");

        let Some(Script::Reply(scene, pane, message)) = scripts.values().find(|own| matches!(own, Script::Reply(..)))
        else {
            anyhow::bail!("no reply is recorded")
        };
        let stamp = |message| block_on(Script::Reply(scene.clone(), *pane, message).stamp(&engine, &index, &files));
        assert_ne!(stamp(message), stamp("Another message"), "a stamp must follow the prompt");
        Ok(())
    }

    /// A stamp does not see the kernels, the sampler or the guard. Another processor rounds differently, and may so
    /// change a word here and there.
    #[test]
    fn the_model_still_writes_the_first_screens_replies() -> Result<()> {
        let (engine, index) = (runtime(model(), false)?, Index::default());
        let scene = Scene::new(profile::BUILT_IN[0].clone(), [Pane::Role, Pane::Profile].into(), "");
        let mut changed = Vec::new();
        for (_, message) in STARTERS {
            let mut plan = block_on(scene.plan(&engine, &index, message, 0))?;
            block_on(plan.answer(&engine));
            for (pane, reply) in plan.turn.replies {
                let kept = recording::find(&RecordedReply::key(&scene, pane, message)).map(|kept| &kept.content);
                let is_same = matches!(kept, Some(Content::Reply(kept)) if kept.reply.text == reply.text);
                changed.extend((!is_same).then_some(reply.text));
            }
        }
        assert!(changed.len() <= 4, "of 12 replies, these differ; run cargo xtask record --all: {changed:#?}");
        Ok(())
    }
}
