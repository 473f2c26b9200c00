//! Who plays each role.

use leptos::prelude::*;
use twofold_core::stage::label;

use super::Director;
use crate::characters::picker;
use crate::widgets::fields::{self, Binding, live, row};
use crate::workspace::Workspace;

pub fn roles(director: Director) -> AnyView {
    let (workspace, run) = (Workspace::get(), director.run);
    let roles = Memo::new(move |_| run.read().scenario.cast.iter().map(|part| part.role.clone()).collect::<Vec<_>>());
    // Lanes start level, with the model in each.
    let can_take = Memo::new(move |_| run.with(|run| run.lanes().is_empty() || !run.lines.is_empty()));
    let role = move |(index, role): (usize, String)| {
        let (title, role) = (label(&role), StoredValue::new(role));
        let character = move || {
            run.read()
                .cast
                .get(&*role.read_value())
                .and_then(|opening| Some(opening.character()?.to_string()))
                .unwrap_or_default()
        };
        let recast = move |id: String| {
            let character = workspace.find_character(&id.as_str().into());
            director.change(|run| {
                run.recast(&role.read_value(), character.as_ref());
                run.scenario.cast[index].character = id;
            });
        };
        let take = move |is_taken| director.set_taken(&role.read_value(), is_taken);
        let is_taken = Binding::new(move || run.read().taken.contains(&*role.read_value()), take);
        row(
            "part",
            vec![
                picker(&title, Some("No character"), Binding::new(character, recast)),
                live(move || {
                    can_take
                        .get()
                        .then(|| fields::check(&format!("Play {title} myself"), is_taken))
                        .into_iter()
                        .collect()
                }),
            ],
        )
    };
    live(move || roles.get().into_iter().enumerate().map(role).collect())
}
