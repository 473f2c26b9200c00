//! Shared links: showing one to hand on, and previewing one that was opened.

use leptos::prelude::*;
use twofold_core::domain::profile::Invented;
use twofold_core::domain::settings::Method;
use twofold_core::formats::link::{LinkError, Setup, qr_code};

use crate::route::Route;
use crate::widgets::CopyButton;
use crate::widgets::fields::{button, paragraph, row};

pub fn facts(facts: Vec<(&'static str, String)>) -> AnyView {
    let fact = |(name, value): (&'static str, String)| {
        view! {
            <dt>{name}</dt>
            <dd dir="auto">{value}</dd>
        }
    };
    view! { <dl>{facts.into_iter().filter(|(_, value)| !value.is_empty()).map(fact).collect_view()}</dl> }.into_any()
}

/// Its name and every fact, for [`facts`].
pub fn profile_row(invented: &Invented) -> (&'static str, String) {
    ("Profile", [invented.profile().label()].into_iter().chain(invented.lines()).collect::<Vec<_>>().join("\n"))
}

/// All that a link to `setup` holds.
pub fn preview(setup: &Setup, profile: Option<&Invented>) -> AnyView {
    let Setup { character, message, options } = setup;
    let settings = options.settings;
    let extras = [
        (settings.is_naive, ", whole profile in the prompt"),
        (settings.method() == Method::Retrieval, ", no adapter"),
        (!settings.has_guard, ", no guard"),
        (settings.has_reminder, ", reminder"),
        (settings.strength > 1.0, ", character strengthened"),
    ];
    let extras: String = extras.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect();
    facts(vec![
        ("Character", format!("{} {}", character.face(), character.name)),
        (
            "Picture and files",
            if character.has_assets { "They stay behind. An exported card has them.".into() } else { String::new() },
        ),
        ("Message", message.clone()),
        ("Panes", options.panes.iter().map(|pane| pane.title()).collect::<Vec<_>>().join(", ")),
        (
            "Settings",
            format!(
                "Seed {}, temperature {}, length {}, context {}{extras}",
                settings.seed, settings.temperature, settings.length, settings.context
            ),
        ),
        ("Sliders", settings.sliders.in_words()),
        ("Base prompt", options.base_prompt.clone()),
        profile.map_or(("Profile", "None. Everyone uses their own.".into()), profile_row),
    ])
}

pub fn qr_view(address: &str) -> Option<AnyView> {
    let (side, path) = qr_code(address)?;
    let code = view! {
        <svg class="qr" role="img" aria-label="QR code of the link" viewBox=format!("0 0 {side} {side}")>
            <path d=path />
        </svg>
    };
    Some(code.into_any())
}

/// A link with its QR code, beside a preview of what it holds.
pub fn link_view(route: Result<Route, LinkError>, preview: AnyView) -> AnyView {
    let address = match route {
        Ok(route) => route.address(),
        Err(error) => return paragraph("problem", &error.to_string()),
    };
    let code = qr_view(&address).unwrap_or_else(|| paragraph("muted", "This link is too long for a QR code."));
    let is_local = ["localhost", "127.0.0.1"].contains(&location().hostname().unwrap_or_default().as_str());
    view! {
        <div class="form">
            <div class="shared">{preview}{code}</div>
            <div class="actions">
                <input class="grow" readonly aria-label="Link" value=address.clone() />
                <CopyButton label="Copy the link" text=address />
            </div>
            {is_local
                .then(|| paragraph(
                    "muted",
                    "This address works only on this computer. For a class, open Twofold at the address that pupils use, and share from there.",
                ))}
        </div>
    }
    .into_any()
}

/// In place of a view whose record is not there.
pub fn missing(what: &str, list: Route) -> AnyView {
    view! {
        <main class="view narrow">
            <h2>{format!("There is no such {what} here")}</h2>
            {paragraph("muted", "It may have been deleted, or belong to another profile or browser.")}
            {row("actions", vec![button(&format!("All {what}s"), "", move || list.open())])}
        </main>
    }
    .into_any()
}

/// Draws an editor once, and again only if what it edits turns up, as by an Undo.
pub fn when_found(
    is_there: impl Fn() -> bool + Send + Sync + 'static,
    draw: impl Fn() -> AnyView + Send + 'static,
) -> AnyView {
    let was_found = Memo::new(move |was_found| was_found == Some(&true) || is_there());
    crate::widgets::fields::live(move || {
        // A memo follows its sources only once it has been read.
        was_found.get();
        vec![untrack(&draw)]
    })
}

/// A page that asks before anything from a link is used.
pub fn invitation(title: &'static str, content: Result<(Vec<AnyView>, AnyView), String>) -> AnyView {
    let (mut content, accept) = content
        .map_or_else(|cause| (vec![paragraph("problem", &cause)], None), |(content, accept)| (content, Some(accept)));
    let leave = button(if accept.is_some() { "No, thanks" } else { "Go to Twofold" }, "", || Route::Compare.open());
    content.push(row("actions", accept.into_iter().chain([leave]).collect()));
    view! {
        <main class="view narrow">
            <header>
                <h2>{title}</h2>
            </header>
            <div class="card form">{content}</div>
        </main>
    }
    .into_any()
}
