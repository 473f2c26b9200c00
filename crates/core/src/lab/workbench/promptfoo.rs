//! A run as a config for promptfoo, with its exact prompts, so that a larger model can take the same tests.
//!
//! promptfoo renders most strings as templates, and loads those that name a file. No text may become either.

use serde_json::{Value, json};
use twofold_interface::Message;

use super::Sheet;
use super::check::{Check, Test};

/// It runs on the user's own computer, so a first run sends nothing away.
const PROVIDER: &str = "ollama:chat:smollm2:1.7b";
const TEMPLATE_MARKS: [&str; 4] = ["{{", "{%", "{#", "#}"];

fn is_inert(text: &str) -> bool {
    !TEMPLATE_MARKS.iter().any(|mark| text.contains(mark))
        && !["file://", "package:"].iter().any(|start| text.starts_with(start))
}

/// Items of a JSON list, with the braces in their contents escaped.
fn fragment(messages: &[Message]) -> Vec<String> {
    let content =
        |message: &Message| json!(message.content).to_string().replace('{', "\\u007b").replace('}', "\\u007d");
    messages
        .iter()
        .map(|message| format!(r#"{{"role": {}, "content": {}}}"#, json!(message.role), content(message)))
        .collect()
}

fn label(number: usize, text: &str) -> String {
    format!("{number}. {}", text.replace('{', "(").replace('}', ")"))
}

/// Nothing, for a check that promptfoo does not have.
fn assertion(check: &Check) -> Option<Value> {
    let inert = |text: &str| is_inert(text).then(|| json!(text));
    let (kind, value) = match &check.test {
        Test::Has { texts, needs_all, ignores_case } => {
            let kind =
                format!("{}contains-{}", if *ignores_case { "i" } else { "" }, if *needs_all { "all" } else { "any" });
            (kind, texts.iter().map(|text| inert(text)).collect::<Option<_>>()?)
        }
        Test::StartsWith(text) => ("starts-with".into(), inert(text)?),
        Test::Equals(text) => ("equals".into(), inert(text)?),
        // JavaScript has no flags inside a pattern.
        Test::Pattern(pattern) if pattern.as_str().replace("(?:", "").contains("(?") => return None,
        Test::Pattern(pattern) => ("regex".into(), inert(pattern.as_str())?),
        Test::Json => ("is-json".into(), Value::Null),
        Test::MostWords(most) => ("word-count".into(), json!({ "max": most })),
        Test::Similar { text, .. } => ("similar".into(), inert(text)?),
        Test::KeepsLimits | Test::Lift(_) => return None,
    };
    let mut assertion = json!({ "type": format!("{}{kind}", if check.is_negated { "not-" } else { "" }) });
    if !value.is_null() {
        assertion["value"] = value;
    }
    if let Test::Similar { least, .. } = check.test {
        assertion["threshold"] = least.into();
    }
    Some(assertion)
}

impl Sheet {
    /// The config, and a note on each thing that it lacks. A row goes along once every column has answered it.
    pub fn to_promptfoo(&self) -> (String, Vec<String>) {
        let first = |columns: Vec<Vec<_>>| {
            columns.iter().map(|cells| Some(self.prompt(*cells.first()?))).collect::<Option<Vec<_>>>()
        };
        let rows: Vec<_> =
            self.rows.iter().zip(self.matrix()).filter_map(|(row, columns)| Some((row, first(columns)?))).collect();
        // What all of a column's prompts start with goes into its template, where it can be edited.
        let shared = |column: usize| {
            let model = &rows.first()?.1[column];
            let length = |prompt: &Vec<Message>| {
                model.iter().zip(&prompt[..prompt.len() - 1]).take_while(|(a, b)| a == b).count()
            };
            Some(&model[..rows.iter().map(|(_, prompts)| length(&prompts[column])).min()?])
        };
        let openings: Vec<_> = (0..self.heads.len()).map(|column| shared(column).unwrap_or_default()).collect();
        let turns =
            |prompts: &[Vec<Message>], column: usize| fragment(&prompts[column][openings[column].len()..]).join(", ");
        let is_like_first = |column: usize| rows.iter().all(|(_, prompts)| turns(prompts, column) == turns(prompts, 0));
        let name = |column: usize| if is_like_first(column) { "turns".into() } else { format!("turns_{}", column + 1) };
        let names: Vec<String> = (0..self.heads.len()).map(name).collect();

        let prompt = |(column, opening): (usize, &&[Message])| {
            let lines: Vec<_> = fragment(opening).into_iter().chain([format!("{{{{ {} }}}}", names[column])]).collect();
            json!({ "label": label(column + 1, &self.heads[column].name), "raw": format!("[\n{}\n]", lines.join(",\n")) })
        };
        let (mut tests, mut left_out) = (Vec::new(), Vec::new());
        for ((row, prompts), number) in rows.iter().zip(1..) {
            let vars: serde_json::Map<_, _> =
                names.iter().zip(0..).map(|(name, column)| (name.clone(), turns(prompts, column).into())).collect();
            let checks = Check::read_all(&row.checks).unwrap_or_default();
            left_out.extend(checks.iter().filter(|check| assertion(check).is_none()).map(|check| check.line.clone()));
            let assert: Vec<_> = checks.iter().filter_map(assertion).collect();
            tests.push(json!({ "description": label(number, &row.message), "vars": vars, "assert": assert }));
        }
        left_out.sort();
        left_out.dedup();
        let notes = [
            (!left_out.is_empty()).then(|| {
                format!("promptfoo cannot take these checks, so they are left out: “{}”.", left_out.join("”, “"))
            }),
            (rows.len() < self.rows.len())
                .then(|| format!("It has the {} of {} rows that every column answered.", rows.len(), self.rows.len())),
            self.cells
                .iter()
                .any(|cell| cell.is_helped)
                .then(|| "The profile adapter and the guard are Twofold's own, and do not go along.".into()),
        ];
        let config = json!({
            "description": "From Twofold's workbench",
            "prompts": openings.iter().enumerate().map(prompt).collect::<Vec<_>>(),
            "providers": [{ "id": PROVIDER, "config": { "temperature": crate::report::rounded(self.settings.temperature.into()) } }],
            "tests": tests,
        });
        (format!("{config:#}\n"), notes.into_iter().flatten().collect())
    }
}
