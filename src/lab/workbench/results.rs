//! The runs: choosing one, setting it beside another, its findings and its exports.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::lab::workbench::Sheet;

use super::Workbench;
use super::matrix::Matrix;
use crate::browser::moment;
use crate::files::save;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::workspace::Workspace;

pub fn results() -> AnyView {
    let (workspace, workbench) = (Workspace::get(), Workbench::get());
    let (other, only_disagreeing, notes) =
        (RwSignal::new(String::new()), RwSignal::new(false), RwSignal::new(Vec::<String>::new()));
    let labels = Memo::new(move |_| {
        let label =
            |(sheet, number): (&Sheet, usize)| (sheet.id.to_string(), format!("Run {number}, {}", moment(sheet.time)));
        workbench.sheets.read().iter().zip(1..workbench.sheets.read().len() + 1).rev().map(label).collect::<Vec<_>>()
    });
    let current =
        Memo::new(move |_| workbench.sheet.read().as_ref().map(|sheet| sheet.id.to_string()).unwrap_or_default());
    let shown = Memo::new(move |_| {
        let (sheet, all) = (workbench.sheet.get().unwrap_or_default(), workbench.sheets.read());
        let place = all.iter().position(|own| own.id.as_str() == *other.read() && own.id != sheet.id);
        place.map(|place| sheet.beside(&all[place], &format!("run {}", place + 1))).unwrap_or(sheet)
    });
    let choices = live(move || {
        let choose = move |id: String| workbench.chosen.set(id.as_str().into());
        let others = labels.get().into_iter().filter(|(id, _)| *id != *current.read());
        let others: Vec<_> = [(String::new(), "No other run".into())].into_iter().chain(others).collect();
        let beside = (others.len() > 1).then(|| fields::select("Compare with", others, Binding::to(other)));
        [fields::select("Stored run", labels.get(), Binding::new(move || current.get(), choose))]
            .into_iter()
            .chain(beside)
            .collect()
    });
    let earlier = move || {
        shown.read().heads.len().saturating_sub(workbench.sheet.read().as_ref().map_or(0, |own| own.heads.len()))
    };
    let findings = Memo::new(move |_| shown.read().findings_since(earlier()));
    let export =
        move || save(workspace.storage, "twofold-workbench.html", shown.read().to_html_since(earlier()).as_bytes());
    let export_config = move || {
        let (config, lacking) = shown.read().to_promptfoo();
        save(workspace.storage, "promptfooconfig.json", config.as_bytes());
        notes.set(
            [
                vec!["Name your model under “providers”, and run: promptfoo eval -c promptfooconfig.json".into()],
                lacking,
            ]
            .concat(),
        );
    };
    Effect::watch(move || current.get(), move |_, _, _| notes.set(Vec::new()), false);
    let delete = move || {
        let id = Id::from(current.get().as_str());
        workbench.task.stop();
        workspace.undoably("Deleted a run", "", |keeper| keeper.delete_where(|sheet: &Sheet| sheet.id == id));
    };
    let results = view! {
        <section class="card form" aria-label="Results" class:absent=move || current.read().is_empty()>
            <div class="actions renaming">
                {choices}{fields::check("Only rows where the columns disagree", Binding::to(only_disagreeing))}
            </div>
            <div class="form" role="status">
                {live(move || findings.read().iter().map(|finding| paragraph("finding", finding)).collect())}
            </div>
            <Matrix sheet=shown only_disagreeing />
            <p class="muted">
                "To grade by hand, select a reply and press P to pass it, F to fail it or U to leave it to the checks. The arrow keys move."
            </p>
            <Show when=move || shown.read().is_private()>
                <p class="problem">"A real profile had a part in this, so an export may hold its facts."</p>
            </Show>
            {row(
                "actions",
                vec![
                    button("Export the report", "", export),
                    button("Export for promptfoo", "", export_config),
                    button("Delete this run", "quiet", delete),
                    live(move || vec![paragraph("muted", &shown.read().provenance())]),
                ],
            )}
            <div class="form" role="status">
                {live(move || notes.read().iter().map(|note| paragraph("note", note)).collect())}
            </div>
        </section>
    };
    results.into_any()
}
