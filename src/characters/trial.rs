//! Tries a draft beside its saved version, on the same message and seed.

use futures::StreamExt;
use leptos::prelude::*;
use twofold_core::chat::turn::Scene;
use twofold_core::domain::character::Character;
use twofold_core::domain::conversation::{Outcome, Reply};
use twofold_core::domain::pane::Pane;
use twofold_core::domain::profile::Profile;
use twofold_core::personalize::index::Index;

use crate::browser::Task;
use crate::model::{Models, NeedsModel};
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::widgets::markdown;
use crate::workspace::Workspace;

#[component]
pub fn Trial(draft: RwSignal<Character>, saved: Option<Character>) -> impl IntoView {
    let (workspace, models, task) = (Workspace::get(), Models::get(), Task::new());
    let (message, replies) =
        (RwSignal::new("What should I do this weekend?".to_owned()), RwSignal::new(Vec::<Reply>::new()));
    let saved = StoredValue::new(saved);
    let start = move || {
        let Some((client, settings, _)) = models.ready(workspace) else { return };
        let characters: Vec<_> = [draft.get_untracked()]
            .into_iter()
            .chain(saved.get_value())
            .map(|own| own.with_lore(&workspace.lorebooks.items.read_untracked(), &[]))
            .collect();
        replies.set(vec![Reply::default(); characters.len()]);
        let answer = move |(index, character): (usize, Character)| {
            let client = client.clone();
            async move {
                let scene = Scene { character, settings, ..Scene::new(Profile::new(""), [Pane::Role].into(), "") };
                match scene.plan(&client, &Index::default(), &message.get_untracked(), 0).await {
                    Ok(plan) => {
                        replies.update(|replies| replies[index] = plan.turn.replies[&Pane::Role].clone());
                        plan.start(&client)
                            .for_each(async |(_, event)| replies.update(|replies| replies[index].receive(&event, 0)))
                            .await;
                    }
                    Err(refusal) => {
                        replies.update(|replies| replies[index].outcome = Outcome::Failed(refusal.to_string()))
                    }
                }
            }
        };
        task.start(async move { _ = futures::future::join_all(characters.into_iter().enumerate().map(answer)).await });
    };
    let reply = move |(reply, title): (&Reply, &str)| {
        let body = match &reply.outcome {
            Outcome::Failed(cause) => paragraph("problem", cause),
            Outcome::Unfinished if reply.text.is_empty() => {
                paragraph("remark", if task.is_running() { "Reading the prompt…" } else { "Stopped." })
            }
            _ => row("text", markdown(&reply.text)),
        };
        row("reply trial", vec![paragraph("speaker", title), body])
    };
    view! {
        <section class="card form">
            <h3>"Try it"</h3>
            {fields::text("Trial message", "", 2, Binding::to(message))}
            <NeedsModel>
                {live(move || {
                    vec![
                        row(
                            "actions",
                            vec![
                                if task.is_running() {
                                    button("Stop", "", move || task.stop())
                                } else {
                                    button("Try the draft", "tries", start)
                                },
                                paragraph("muted", &format!("Seed {}", workspace.preferences.read().settings.seed)),
                            ],
                        ),
                    ]
                })}
            </NeedsModel>
            {live(move || replies.read().iter().zip(["Draft", "Saved version"]).map(reply).collect())}
        </section>
    }
}
