//! A turn in a world: its options with their probabilities, and who did which part.

use leptos::prelude::*;
use twofold_core::stage::{Account, Line, Run, Source, label};
use twofold_core::worlds::Mark;

use super::transcript::{line_view, prompt_view};
use crate::widgets::fields::{fold, paragraph, row};

fn options(line: &Line) -> AnyView {
    let option = |(option, share): &(String, f64)| {
        view! {
            <li>
                <span dir="auto">{option.clone()}</span>
                <span class="number">{format!("{:.0}%", 100.0 * share)}</span>
                <progress value=*share aria-hidden="true" />
            </li>
        }
    };
    let shares = line.shares.iter().filter(|_| line.shares.len() > 1);
    view! { <ul class="shares">{shares.map(option).collect_view()}</ul> }.into_any()
}

fn reasons(line: &Line, account: &Account) -> Vec<AnyView> {
    let part = |(who, what): (&'static str, String)| {
        view! {
            <p>
                <strong>{who}</strong>
                " "
                {what}
            </p>
        }
        .into_any()
    };
    vec![options(line), row("credits", account.parts(line).into_iter().map(part).collect())]
}

fn mark(account: &Account) -> Option<AnyView> {
    let name = if account.mark? == Mark::Voluntary { "voluntary" } else { "destructive" };
    Some(
        view! {
            <span class="mark" data-mark=name>
                {label(name)}
            </span>
        }
        .into_any(),
    )
}

/// Beside the world. A simulated player's turn has nothing to show, so the one before it stays.
pub fn last(run: &Run) -> Vec<AnyView> {
    let turns = run.lines.iter().enumerate().filter_map(|(place, line)| Some((place, line, run.account(place)?)));
    let last = turns.rev().find(|(_, line, account)| line.source == Source::Visitor || !account.question.is_empty());
    let content = match last {
        Some((place, line, account)) => {
            let question = if account.question.is_empty() { "Your move" } else { &account.question };
            let title = view! { <h4 dir="auto">{format!("{}. {question}", place + 1)}</h4> }.into_any();
            let effect = paragraph("effect", &line.text);
            [title, effect].into_iter().chain(mark(account)).chain(reasons(line, account)).collect()
        }
        None if run.scenario.world.is_none() => return Vec::new(),
        None => vec![paragraph("muted", "Each step's options will show here, with their probabilities.")],
    };
    vec![row("last-step", content)]
}

/// `number` counts from 1.
pub fn turn_view(line: &Line, account: &Account, number: usize) -> AnyView {
    let who = match line.source {
        Source::Visitor => "You".into(),
        _ if line.speaker.is_empty() => label(&line.role),
        _ => line.speaker.clone(),
    };
    let prompt = (!line.prompt.is_empty()).then(|| fold("The prompt of this option", false, vec![prompt_view(line)]));
    view! {
        <details class="turn-taken">
            <summary>
                <span class="muted">{format!("{number}. {who} ")}</span>
                {(!["say[", "reply["].iter().any(|verb| line.choice.starts_with(verb)))
                    .then(|| view! { <code dir="auto">{line.choice.clone()}</code> })}
                " "
                <span dir="auto">{line.text.clone()}</span>
                " "
                {mark(account)}
            </summary>
            <div class="form">{paragraph("", &account.question)} {reasons(line, account)} {prompt}</div>
        </details>
    }
    .into_any()
}

/// A lane's whole transcript.
pub fn all(run: &Run) -> Vec<AnyView> {
    vec![row("turns", (0..run.lines.len()).filter_map(|place| line_view(run, place)).collect())]
}
