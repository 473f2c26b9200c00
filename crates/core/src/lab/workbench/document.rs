//! A run as one web page, with every prompt.

use super::{Cell, Head, Sheet};
use crate::base::diff::{Change, diff};
use crate::base::text::escape;
use crate::chat::markdown::parse;
use crate::formats::markup::{html, page_start};

const STYLE: &str = "body{font:1rem/1.45 system-ui,sans-serif;margin:1rem;color-scheme:light dark}\
    table{border-collapse:collapse;table-layout:fixed;width:100%;min-width:40rem}\
    th,td{border:1px solid #8886;padding:.5rem;text-align:start;vertical-align:top;overflow-wrap:anywhere}\
    pre{white-space:pre-wrap;font:inherit;margin:.25rem 0}p,ul{margin:.25rem 0}small,details,thead pre{font-size:.875rem;font-weight:400}\
    ins{background:#2a84}del{background:#d444}article{border-inline-start:4px solid #888;padding-inline-start:.5rem;margin-bottom:.5rem}\
    .true{border-color:#2a8}.false{border-color:#d44}";

impl Sheet {
    /// A column's wording, with what it has otherwise than the first's.
    pub fn changes(&self, head: &Head) -> Vec<(Change, String)> {
        let changes = diff(&self.heads[0].wording, &head.wording);
        let kept: usize =
            changes.iter().filter(|(change, _)| *change == Change::Kept).map(|(_, text)| text.len()).sum();
        // Between prompts that have little in common, marks would only hide the text.
        let are_akin = 3 * kept >= self.heads[0].wording.len().max(head.wording.len());
        if are_akin { changes } else { vec![(Change::Kept, head.wording.clone())] }
    }

    pub fn to_html(&self) -> String {
        self.to_html_since(0)
    }

    /// With the findings of [`Sheet::findings_since`].
    pub fn to_html_since(&self, earlier: usize) -> String {
        let head = |(column, head): (usize, &Head)| {
            let mark = |(change, text): (Change, String)| match change {
                Change::Kept => escape(&text),
                Change::Removed => format!("<del>{}</del>", escape(&text)),
                Change::Added => format!("<ins>{}</ins>", escape(&text)),
            };
            let profile =
                head.profile.as_ref().map(|(_, label)| format!("<br><small>Profile: {}</small>", escape(label)));
            let wording: String = self.changes(head).into_iter().map(mark).collect();
            format!(
                "<th scope=\"col\">{}: {}{}<pre dir=\"auto\">{wording}</pre>",
                escape(&head.name),
                self.score(column),
                profile.unwrap_or_default()
            )
        };
        let mut page = page_start("Workbench report", STYLE);
        page += &format!(
            "<p>Made with Twofold: {}. The replies come from a small model, and may be wrong.</p>\n",
            escape(&self.provenance())
        );
        page.extend(
            self.findings_since(earlier).iter().map(|finding| format!("<p><strong>{}</strong></p>\n", escape(finding))),
        );
        page += "<table><thead><tr><th scope=\"col\">Message";
        page.extend(self.heads.iter().enumerate().map(head));
        page += "</thead><tbody>\n";
        for (row, columns) in self.rows.iter().zip(self.matrix()) {
            page += &format!(
                "<tr><th scope=\"row\" dir=\"auto\"><pre><small>{}</small></pre><pre>{}</pre>",
                escape(&row.earlier),
                escape(&row.message)
            );
            page.extend(
                columns
                    .iter()
                    .map(|cells| format!("<td>{}", cells.iter().map(|cell| self.cell_html(cell)).collect::<String>())),
            );
            page += "\n";
        }
        page + "</tbody></table>\n"
    }

    fn cell_html(&self, cell: &Cell) -> String {
        let verdicts: String =
            cell.verdicts.iter().map(|verdict| format!("<br>{}", escape(&verdict.to_string()))).collect();
        let prompt: String = self
            .prompt(cell)
            .iter()
            .map(|own| format!("<pre><b>{:?}:</b> {}</pre>", own.role, escape(&own.content)))
            .collect();
        format!(
            "<article dir=\"auto\" class=\"{}\">{}<small><b>{}.</b> {}{verdicts}</small><details><summary>Prompt</summary>{prompt}</details></article>",
            cell.passes().map(|passes| passes.to_string()).unwrap_or_default(),
            html(&parse(&cell.reply)),
            cell.standing(),
            cell.remarks(),
        )
    }
}
