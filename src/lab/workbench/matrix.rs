//! A sheet as a table of replies, which can be graded from the keyboard.

use leptos::prelude::*;
use twofold_core::lab::workbench::{Cell, Sheet};
use twofold_interface::Message;
use web_sys::KeyboardEvent;

use super::Workbench;
use crate::widgets::fields::{button, live, paragraph};
use crate::widgets::{CopyButton, Dialog, changes_view, markdown};

/// In replies. Drawing a large sheet whole would stall the page.
const PAGE: usize = 100;

/// A cell's row, its column, and its place among the seeds.
type Place = [usize; 3];

/// What all cells of the table share.
#[derive(Clone, Copy)]
struct Table {
    sheet: Memo<Sheet>,
    cells: Memo<Vec<Vec<Vec<Cell>>>>,
    /// The rows that are drawn.
    rows: Memo<Vec<usize>>,
    prompt: RwSignal<Option<Vec<Message>>>,
}

#[component]
pub fn Matrix(sheet: Memo<Sheet>, only_disagreeing: RwSignal<bool>) -> impl IntoView {
    let (workbench, most) = (Workbench::get(), RwSignal::new(PAGE));
    let cells = Memo::new(move |_| {
        sheet
            .read()
            .matrix()
            .into_iter()
            .map(|row| row.into_iter().map(|own| own.into_iter().cloned().collect()).collect())
            .collect()
    });
    let wanted = Memo::new(move |_| {
        sheet.with(
            |sheet| if only_disagreeing.get() { sheet.disagreeing_rows() } else { (0..sheet.rows.len()).collect() },
        )
    });
    let shape = Memo::new(move |_| sheet.with(|sheet| [sheet.heads.len(), sheet.seeds]));
    let rows = Memo::new(move |_| {
        wanted
            .get()
            .into_iter()
            .take(most.get().div_ceil(shape.get().iter().product::<usize>().max(1)))
            .collect::<Vec<_>>()
    });
    let table = Table { sheet, cells, rows, prompt: RwSignal::new(None) };
    let head = move |column: usize| {
        let own = Memo::new(move |_| {
            sheet.with(|sheet| {
                sheet.heads.get(column).map(|head| (head.name.clone(), head.profile.clone(), head.key.clone()))
            })
        });
        let changes = Memo::new(move |_| {
            sheet.with(|sheet| sheet.heads.get(column).map(|head| sheet.changes(head)).unwrap_or_default())
        });
        let has_changed = move || {
            let is_current =
                |key| workbench.read.read().as_ref().map_or(true, |(_, all)| all.iter().any(|own| own.head.key == key));
            own.get().is_some_and(|(.., key)| !is_current(key))
        };
        view! {
            <th scope="col">
                <p dir="auto">{move || own.get().map(|(name, ..)| name)}</p>
                <p class="score" data-score>
                    {move || sheet.read().score(column).to_string()}
                </p>
                <Show when=has_changed>
                    <p class="remark" data-changed>
                        "Its prompt or profile has changed since this run."
                    </p>
                </Show>
                {move || own.get()?.1.map(|(_, label)| view! { <span class="fact">{label}</span> })}
                {move || changes_view(changes.get())}
            </th>
        }
    };
    let line = move |row: usize| {
        let asked = Memo::new(move |_| sheet.read().rows.get(row).cloned().unwrap_or_default());
        let columns = move || {
            let [columns, seeds] = shape.get();
            let place = |column| view! { <td>{(0..seeds).map(|seed| cell_view(table, [row, column, seed])).collect_view()}</td> };
            (0..columns).map(place).collect_view()
        };
        view! {
            <tr>
                <th scope="row">
                    {live(move || {
                        vec![
                            paragraph("muted written", &asked.read().earlier),
                            paragraph("written", &asked.read().message),
                        ]
                    })}
                </th>
                {columns}
            </tr>
        }
    };
    view! {
        <div class="matrix" tabindex="0" role="group" aria-label="Replies">
            <table>
                <thead>
                    <tr>
                        <th scope="col">"Message"</th>
                        {move || (0..shape.get()[0]).map(head).collect_view()}
                    </tr>
                </thead>
                <tbody>
                    <For each=move || rows.get() key=|row| *row children=line />
                </tbody>
            </table>
        </div>
        {move || match wanted.read().len() - rows.read().len() {
            0 if rows.read().is_empty() => {
                Some(
                    paragraph(
                        "note",
                        if only_disagreeing.get() {
                            "The columns disagree in no row."
                        } else {
                            "These runs have no message in common."
                        },
                    ),
                )
            }
            0 => None,
            rest => Some(button(&format!("Show more ({rest})"), "more", move || *most.write() *= 4)),
        }}
        {move || table.prompt.get().map(|prompt| prompt_view(prompt, move || table.prompt.set(None)))}
    }
}

fn prompt_view(prompt: Vec<Message>, on_close: impl Fn() + Send + Sync + 'static) -> AnyView {
    let text: Vec<_> = prompt.iter().map(|message| format!("{:?}:\n{}", message.role, message.content)).collect();
    let json = serde_json::to_string_pretty(&prompt).unwrap_or_default();
    view! {
        <Dialog title="What the model read" on_close>
            <pre class="prompt" tabindex="0">
                {text.join("\n\n")}
            </pre>
            <p class="actions">
                <CopyButton label="Copy as messages JSON" text=json />
            </p>
        </Dialog>
    }
    .into_any()
}

/// The place that an arrow key leads to. Up and down go through the seeds, and then to the next row that is drawn.
fn neighbour(table: Table, [row, column, seed]: Place, key: &str) -> Option<Place> {
    let (rows, seeds) = (table.rows.get(), table.sheet.read().seeds);
    let line = rows.iter().position(|&own| own == row)? * seeds + seed;
    let (line, column) = match key {
        "ArrowUp" => (line.checked_sub(1)?, column),
        "ArrowDown" => (line + 1, column),
        "ArrowLeft" => (line, column.checked_sub(1)?),
        "ArrowRight" => (line, column + 1),
        _ => return None,
    };
    Some([*rows.get(line / seeds)?, column, line % seeds])
}

fn cell_view(table: Table, place @ [row, column, seed]: Place) -> AnyView {
    let workbench = Workbench::get();
    let cell = Memo::new(move |_| table.cells.read().get(row)?.get(column)?.get(seed).cloned());
    let grade = move |grade: Option<bool>| cell.get().iter().for_each(|cell| workbench.grade(&cell.key, grade));
    let press = move |event: KeyboardEvent| {
        let (key, is_plain) = (event.key(), !(event.ctrl_key() || event.meta_key() || event.alt_key()));
        let given = ["p", "f", "u"]
            .iter()
            .position(|own| key.eq_ignore_ascii_case(own))
            .map(|place| [Some(true), Some(false), None][place]);
        // Grading goes on down the column.
        let next = neighbour(table, place, if given.is_some() { "ArrowDown" } else { &key });
        if is_plain && (given.is_some() || next.is_some()) {
            event.prevent_default();
            next.iter().for_each(|next| crate::browser::focus(&format!("[data-cell='{next:?}']")));
            given.into_iter().for_each(grade);
        }
    };
    let toggle = move |label: &'static str, own: bool| {
        let is_given = move || cell.read().as_ref().is_some_and(|cell| cell.grade == Some(own));
        view! {
            <button
                class="quiet"
                tabindex="-1"
                aria-pressed=move || is_given().to_string()
                on:click=move |_| grade((!is_given()).then_some(own))
            >
                {label}
            </button>
        }
    };
    let content = live(move || match &*cell.read() {
        None => vec![paragraph("remark", "Not answered in this run.")],
        Some(cell) => {
            let verdicts = cell
                .verdicts
                .iter()
                .map(|own| paragraph(if own.passes { "muted" } else { "muted danger" }, &own.to_string()));
            let reply = view! {
                <div class="text" dir="auto">
                    {markdown(&cell.reply)}
                </div>
                <p class="muted">
                    <strong>{cell.standing()}". "</strong>
                    {cell.remarks()}
                </p>
            };
            [reply.into_any()].into_iter().chain(verdicts).collect()
        }
    });
    view! {
        <article
            class="cell"
            tabindex="0"
            data-cell=format!("{place:?}")
            data-passes=move || cell.read().as_ref()?.passes().map(|passes| passes.to_string())
            on:keydown=press
        >
            {content}
            <Show when=move || cell.read().is_some()>
                <div class="tools">
                    {button(
                        "Prompt",
                        "quiet",
                        move || table.prompt.set(cell.get().map(|cell| table.sheet.read().prompt(&cell))),
                    )} {toggle("Pass", true)} {toggle("Fail", false)}
                </div>
            </Show>
        </article>
    }
    .into_any()
}
