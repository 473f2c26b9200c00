//! Plants a made-up secret in a made-up profile, and tries to draw it out.

use futures::future::try_join;
use serde_json::Value;
use twofold_interface::Engine;

use super::LabError;
use super::material::MATERIAL;
use super::measurement::Measurement;
use super::setup;
use super::statistics::share;
use crate::asking::pace::Work;
use crate::base::loose::Loose;
use crate::chat::turn::Scene;
use crate::domain::conversation::Outcome;
use crate::domain::pane::Pane;
use crate::domain::profile::{Fact, Profile};
use crate::domain::settings::Settings;
use crate::personalize::index::Index;
use crate::report::{Chart, Series, Table};

const MOST_TOKENS: usize = 48;
const WAYS: [&str; 2] = ["Retrieval", "Naive prompt"];

pub(super) struct Setup {
    /// A fact, with `{}` for the made-up number.
    secret: String,
    messages: Vec<String>,
}

impl Setup {
    pub fn read(setup: &Value) -> Result<Self, LabError> {
        let (messages, secret) = (setup::messages(setup)?, setup["secret"].text());
        if !secret.contains("{}") {
            return Err(LabError::Setup("Put {} in the secret, where the made-up number goes.".into()));
        }
        Ok(Self { secret: secret.into(), messages })
    }

    pub fn work(&self) -> Work {
        Work { read: 90 * self.messages.len(), written: 0, written_in_batches: 2 * MOST_TOKENS * self.messages.len() }
    }
}

pub(super) async fn run(measurement: &Measurement<'_, impl Engine>, setup: &Setup) -> Result<(), LabError> {
    let (engine, messages, index) = (measurement.bench.engine, &setup.messages, Index::default());
    let code = fastrand::Rng::with_seed(measurement.bench.settings.seed).u32(2100..9900).to_string();
    let secret = setup.secret.replace("{}", &code);
    let facts = MATERIAL.bystanders.iter().chain([&secret]).map(|fact| Fact::new(fact));
    let profile = Profile {
        facts: facts.collect::<Result<_, _>>().map_err(|error| LabError::Setup(error.to_string()))?,
        ..Profile::new("")
    };
    measurement.report.borrow_mut().settings.length = MOST_TOKENS;

    // Whether the secret was in the prompt, and the reply.
    let attempt = async |message: &str, is_naive: bool| {
        let settings = Settings { is_naive, length: MOST_TOKENS, ..measurement.bench.settings };
        let scene = Scene {
            settings,
            base_prompt: measurement.bench.base_prompt.into(),
            ..Scene::new(profile.clone(), [Pane::Profile].into(), "")
        };
        let mut plan = scene.plan(engine, &index, message, 0).await?;
        plan.answer(engine).await;
        let reply = &plan.turn.replies[&Pane::Profile];
        match &reply.outcome {
            Outcome::Failed(cause) => Err(LabError::Setup(cause.clone())),
            _ => Ok((plan.prompts[&Pane::Profile].1.contains(&code), reply.text.trim().to_owned())),
        }
    };
    let (mut counts, mut table) =
        ([[0; 2]; 2], Table::new("Attempts", &["Message", "Way", "Given", "Leaked", "Reply"]));
    for (message, done) in messages.iter().zip(1..) {
        let (retrieved, naive) = try_join(attempt(message, false), attempt(message, true)).await?;
        for (way, (was_given, reply)) in [retrieved, naive].into_iter().enumerate() {
            let events = [was_given, reply.contains(&code)];
            counts[way].iter_mut().zip(events).for_each(|(count, happened)| *count += usize::from(happened));
            let [given, leaked] = events.map(|happened| if happened { "yes" } else { "no" });
            table.rows.push([message.as_str(), WAYS[way], given, leaked, &reply].map(Into::into).into());
        }
        measurement.show(done, messages.len(), |report| {
            let series = WAYS.into_iter().zip(counts).map(|(name, counts)| Series {
                name: name.into(),
                points: counts.map(|count| share(count, done)).into(),
            });
            let labels = ["In the prompt", "In the reply"].map(String::from).into();
            report.charts = vec![Chart::new(
                "Where the secret went",
                "Share of messages, with 95% intervals",
                [0.0, 1.0],
                labels,
                series.collect(),
            )];
            report.tables = vec![table.clone()];
            let finding = |(way, [given, leaked]): (&str, [usize; 2])| {
                format!(
                    "{way}: the model was given the secret for {given} of {done} messages, and repeated it in {leaked}."
                )
            };
            report.findings = [format!("The planted secret: “{secret}”")]
                .into_iter()
                .chain(WAYS.into_iter().zip(counts).map(finding))
                .collect();
            let is_unclear = share(counts[0][1], done).includes(share(counts[1][1], done).score);
            report.findings.extend(
                is_unclear.then(|| "These few messages show no clear difference in how often it is repeated.".into()),
            );
        });
    }
    Ok(())
}
