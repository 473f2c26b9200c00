//! Shows a report: its findings, its charts, their tables, and its exports.

use leptos::prelude::*;
use serde_json::Value;
use twofold_core::base::loose::spelled;
use twofold_core::base::text::file_stem;
use twofold_core::recording;
use twofold_core::report::{Chart, Report, Table};

use crate::files::save;
use crate::widgets::fields::{button, fold, paragraph, row};
use crate::workspace::Workspace;

/// The exports have the rest.
const MOST_ROWS: usize = 200;

/// Nothing, if the live model wrote it.
pub fn recording_label(model: &str, seed: u64) -> Option<AnyView> {
    recording::is_label(model).then(|| {
        view! {
            <p class="recorded" data-recording>
                {format!("{model}, seed {seed}")}
            </p>
        }
        .into_any()
    })
}

pub fn table_view(table: &Table) -> AnyView {
    let cell = |cell: &Value| {
        view! {
            <td class=cell.is_number().then_some("number") dir="auto">
                {spelled(cell)}
            </td>
        }
    };
    let rows = table.rows.iter().take(MOST_ROWS).map(|row| view! { <tr>{row.iter().map(cell).collect_view()}</tr> });
    let columns = table.columns.iter().map(|column| view! { <th scope="col">{column.clone()}</th> });
    view! {
        <div class="table" tabindex="0" role="group" aria-label=table.title.clone()>
            <table>
                <thead>
                    <tr>{columns.collect_view()}</tr>
                </thead>
                <tbody>{rows.collect_view()}</tbody>
            </table>
        </div>
        {(table.rows.len() > MOST_ROWS)
            .then(|| paragraph(
                "muted",
                &format!("These are the first {MOST_ROWS} of {} rows. An export has them all.", table.rows.len()),
            ))}
    }
    .into_any()
}

/// `footer` says where its figures come from, in the exported file.
pub fn chart_view(chart: &Chart, footer: &str) -> AnyView {
    let (storage, name, file) =
        (Workspace::get().storage, file_stem(&chart.title) + ".svg", chart.to_svg(Some(footer)));
    let export = button("Export SVG", "quiet", move || save(storage, &name, file.as_bytes()));
    // Core escapes every word that it puts into a chart.
    let picture = view! { <div class="chart" inner_html=chart.to_svg(None) /> }.into_any();
    row("figure", vec![picture, fold("As a table", false, vec![table_view(&chart.table())]), export])
}

pub fn report_view(report: Report, is_running: bool) -> AnyView {
    let (storage, provenance, name) =
        (Workspace::get().storage, report.provenance(), format!("twofold-{}", file_stem(&report.title)));
    let mut content = Vec::from_iter(recording_label(&report.model, report.settings.seed));
    if !report.is_complete {
        content.push(paragraph(
            "remark",
            if is_running { "So far:" } else { "This run was stopped, so the result is partial." },
        ));
    }
    content.extend(report.findings.iter().map(|finding| paragraph("finding", finding)));
    content.push(row("figures", report.charts.iter().map(|chart| chart_view(chart, &provenance)).collect()));
    content.extend(
        report.tables.iter().map(|table| fold(&table.title, report.charts.is_empty(), vec![table_view(table)])),
    );
    content.extend(
        report
            .holds_profile
            .then(|| paragraph("problem", "A profile had a part in this, so an export may hold its facts.")),
    );
    let report = StoredValue::new(report);
    let export = |label, ending: &str, write: fn(&Report) -> Vec<u8>| {
        let name = format!("{name}{ending}");
        button(label, "", move || save(storage, &name, &write(&report.read_value())))
    };
    let exports = [
        export("Export CSV", ".csv", Report::to_csv),
        export("Export JSON", ".json", |report| report.to_json().into_bytes()),
    ];
    content.push(row("actions", exports.into_iter().chain([paragraph("muted", &provenance)]).collect()));
    row("card form report", content)
}
