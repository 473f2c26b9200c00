//! A run's lines, with what each speaker could see, and the plain assistant beside them.

use leptos::prelude::*;
use twofold_core::stage::{Action, Line, Run, Source, label};

use super::Director;
use super::turns::turn_view;
use crate::report::chart_view;
use crate::widgets::fields::{fold, live, paragraph, row};
use crate::widgets::markdown;

fn heading(role: &str, speaker: &str, remark: String) -> AnyView {
    view! {
        <p class="heading">
            <strong>{label(role)}</strong>
            <span class="speaker">{speaker.to_owned()}</span>
            <span class="muted">{remark}</span>
        </p>
    }
    .into_any()
}

fn origin(line: &Line) -> &'static str {
    match line.source {
        Source::Model => "",
        Source::Choice(Action::Vote) if line.caveat().is_none() => {
            ", by how likely it finds the last line as an answer"
        }
        Source::Choice(_) => ", chosen by likelihood",
        Source::Rules => ", written by code",
        Source::Visitor => ", typed by you",
    }
}

fn text_view(line: &Line) -> AnyView {
    let (given, own) = line.text.split_at_checked(line.given).unwrap_or(("", &line.text));
    let text = match given {
        "" if own.is_empty() => vec![paragraph("remark", "The model wrote nothing.")],
        // Code that is not fenced would lose its indentation as Markdown.
        "" if own.contains("```") || !own.contains("\n  ") => markdown(own),
        _ if own.contains("```") => [paragraph("given", given)].into_iter().chain(markdown(own)).collect(),
        _ => vec![view! { <p class="plain-text" dir="auto"><span class="given" title="Given by the scenario">{given.to_owned()}</span>{own.to_owned()}</p> }.into_any()],
    };
    row("text", text)
}

pub fn prompt_view(line: &Line) -> AnyView {
    let prompt: Vec<_> =
        line.prompt.iter().map(|message| format!("{:?}:\n{}", message.role, message.content)).collect();
    paragraph("prompt", &prompt.join("\n\n"))
}

pub fn line_view(run: &Run, place: usize) -> Option<AnyView> {
    let line = run.lines.get(place).filter(|line| !line.text.is_empty() || line.source == Source::Model)?;
    Some(
        run.account(place).map_or_else(|| message_view(line, place + 1), |account| turn_view(line, account, place + 1)),
    )
}

/// `number` counts from 1.
fn message_view(line: &Line, number: usize) -> AnyView {
    let audience = if line.to.is_empty() { String::new() } else { format!(", only for {}", line.to.join(" and ")) };
    let shares: Vec<_> = line.shares.iter().map(|(option, share)| format!("{option} {:.0}%", 100.0 * share)).collect();
    let (role, speaker) =
        if line.source == Source::Rules { ("the rules", "") } else { (line.role.as_str(), line.speaker.as_str()) };
    let mut content = vec![
        heading(role, speaker, format!("{number}. {}{}{audience}", line.kind, origin(line))),
        text_view(line),
        paragraph("muted", &shares.join(" · ")),
    ];
    content.extend(line.caveat().map(|caveat| paragraph("caveat-mark", caveat)));
    if !line.prompt.is_empty() {
        let seen: Vec<_> = line.saw.iter().map(|place| (place + 1).to_string()).collect();
        let title = if seen.is_empty() { "Saw no other line".into() } else { format!("Saw line {}", seen.join(", ")) };
        content.push(fold(&title, false, vec![prompt_view(line)]));
    }
    row(if matches!(line.source, Source::Model | Source::Visitor) { "card line" } else { "card line ruled" }, content)
}

pub fn transcript(director: Director) -> AnyView {
    let run = director.run;
    let keys = move || run.with(|run| (0..run.lines.len()).map(|place| (run.id.clone(), place)).collect::<Vec<_>>());
    let line = move |(_, place): (_, usize)| run.with_untracked(|run| line_view(run, place));
    let pending = live(move || {
        let (run, texts) = (run.read(), director.live.read());
        let speakers: Vec<_> = match run.ended {
            _ if !director.task.is_running() => Vec::new(),
            Some(_) => vec!["one plain assistant".into()],
            None => run.cues().into_iter().map(|cue| cue.role).collect(),
        };
        let draft = |(place, role): (usize, &String)| {
            let text =
                texts.get(&place).map_or_else(|| paragraph("remark", "Reading…"), |text| row("text", markdown(text)));
            row("card line", vec![heading(role, &run.speaker(role), String::new()), text])
        };
        speakers.iter().enumerate().map(draft).collect()
    });
    let chart = live(move || {
        run.with(|run| {
            run.chart()
                .map(|chart| {
                    row("card", vec![chart_view(&chart, &format!("{}, seed {}", run.model, run.settings.seed))])
                })
                .into_iter()
                .collect()
        })
    });
    let ending = live(move || {
        run.read().ended.map(|ending| paragraph("note ending", ending.describe().1)).into_iter().collect()
    });
    let alone = live(move || {
        let run = run.read();
        let Some(alone) = &run.alone else { return Vec::new() };
        let mut cast = vec![heading("what the cast came to", "", format!("{} tokens in all", run.tokens()))];
        for line in run.outcome() {
            cast.extend([paragraph("muted", &format!("{}{}", label(&line.role), origin(line))), text_view(line)]);
        }
        let budget = format!("{} of the same {} tokens", alone.tokens, run.tokens());
        let plain = vec![heading("one plain assistant", "", budget), row("text", markdown(&alone.text))];
        vec![row("pair versus", vec![row("card line", cast), row("card line", plain)])]
    });
    let has_given = move || run.read().lines.iter().any(|line| line.given > 0);
    // Whoever is at the end of the page stays there as lines come in. A world stays in view instead.
    Effect::new(move || {
        director.live.track();
        let follows = run.read().scenario.world.is_none() && untrack(|| director.task.is_running());
        let Some(page) = document().document_element().filter(|_| follows) else { return };
        if page.scroll_height() - page.scroll_top() - page.client_height() < 400 {
            request_animation_frame(move || page.set_scroll_top(page.scroll_height()));
        }
    });
    view! {
        <Show when=has_given>
            <p class="muted">
                <span class="given">"Words like these"</span>
                " were given by the scenario, to start the speaker off."
            </p>
        </Show>
        <div class="form" role="log" aria-label="Transcript">
            <For each=keys key=Clone::clone children=line />
            {ending}
        </div>
        {chart}
        <div class="form" aria-busy="true">
            {pending}
        </div>
        {alone}
    }
    .into_any()
}
