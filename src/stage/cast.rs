//! Who plays each role, and what the shop holds.

use leptos::prelude::*;
use twofold_core::report::Table;
use twofold_core::stage::label;

use super::Director;
use crate::characters::picker;
use crate::report::table_view;
use crate::widgets::fields::{self, Binding, live, paragraph, row};
use crate::workspace::Workspace;

pub fn roles(director: Director) -> AnyView {
    let (workspace, run) = (Workspace::get(), director.run);
    let roles = Memo::new(move |_| run.read().scenario.cast.iter().map(|part| part.role.clone()).collect::<Vec<_>>());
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
        let take = move |is_taken: bool| {
            director.change(|run| {
                _ = if is_taken { run.taken.insert(role.get_value()) } else { run.taken.remove(&*role.read_value()) }
            })
        };
        let is_taken = Binding::new(move || run.read().taken.contains(&*role.read_value()), take);
        row(
            "part",
            vec![
                picker(&title, Some("No character"), Binding::new(character, recast)),
                fields::check(&format!("Play {title} myself"), is_taken),
            ],
        )
    };
    live(move || roles.get().into_iter().enumerate().map(role).collect())
}

pub fn shop(director: Director) -> AnyView {
    live(move || {
        let Some(shop) = director.run.read().scenario.shop.clone() else { return Vec::new() };
        let rows = shop
            .goods
            .iter()
            .map(|good| vec![good.name.as_str().into(), good.price.into(), good.stock.into()])
            .collect();
        let bought =
            if shop.bought.is_empty() { String::new() } else { format!(" Bought: {}.", shop.bought.join(", ")) };
        vec![
            paragraph("purse", &format!("Your purse: {} coins.{bought}", shop.purse)),
            table_view(&Table { rows, ..Table::new("The shop", &["Good", "Price", "Stock"]) }),
        ]
    })
}
