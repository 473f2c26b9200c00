//! A world as it stands, drawn beside its last step. Whoever has taken over plays by pressing its tiles.

use leptos::prelude::*;
use twofold_core::domain::pane::Pane;
use twofold_core::stage::{MOST_TYPED_BYTES, Run, label};
use twofold_core::worlds::{Control, Drawing, Layout, Panel, Tile};

use super::{Director, turns};
use crate::report::chart_view;
use crate::widgets::fields::{button, fold, live, paragraph, row};
use crate::workspace::Workspace;

/// The run's own board, or one for each lane.
pub fn boards(director: Director) -> AnyView {
    let panes = Memo::new(move |_| director.run.read().lanes().into_iter().map(|(pane, _)| pane).collect::<Vec<_>>());
    live(move || match panes.get() {
        panes if panes.is_empty() => vec![board(director, None)],
        panes => vec![row("lanes", panes.into_iter().map(|pane| board(director, Some(pane))).collect())],
    })
}

fn board(director: Director, pane: Option<Pane>) -> AnyView {
    let (run, profile) = (director.run, Workspace::get().profile);
    let look = move |draw: fn(&Run) -> Vec<AnyView>| live(move || run.with(|run| draw(lane(run, pane))));
    let drawing = Memo::new(move |_| run.with(|run| lane(run, pane).world().map(|world| world.draw())));
    // The lanes beside the run's own are the model's alone.
    let is_own = pane.is_none_or(|pane| pane == Pane::Role);
    let is_by_hand = Memo::new(move |_| {
        let run = run.read();
        let plays = |role| run.scenario.world.is_none() || run.players().contains(role);
        is_own && run.cues().iter().any(|cue| cue.is_awaited && plays(&cue.role))
    });
    let picture = live(move || {
        let hand = is_by_hand.get().then_some(director);
        drawing.read().iter().map(|drawing| untrack(|| picture(drawing, hand))).collect()
    });
    let who = move || match pane {
        Some(Pane::Role) => run.with(|run| run.players().first().map(|role| run.speaker(role))),
        Some(Pane::Profile) => Some(profile.read().label()),
        _ => None,
    };
    let title = pane.map(|pane| view! { <h3>{pane.title()} " " <small dir="auto">{who}</small></h3> });
    view! {
        <section class="card board" data-lane=pane.map(Pane::id) aria-label=pane.map_or("The world", Pane::title)>
            <header>
                {title} <p class="place" dir="auto">
                    {move || drawing.read().as_ref().map(|drawing| drawing.place.clone())}
                </p> {is_own.then(|| hand_over(director))}
            </header>
            {look(told)}
            {look(outcome)}
            <div class="scene">{picture} {look(turns::last)}</div>
            {pane.map(|_| look(turns::all))}
        </section>
    }
    .into_any()
}

fn lane(run: &Run, pane: Option<Pane>) -> &Run {
    run.lanes().into_iter().find(|(own, _)| Some(*own) == pane).map_or(run, |(_, lane)| lane)
}

/// What the profile has told a player.
fn told(run: &Run) -> Vec<AnyView> {
    let Some(setting) = &run.scenario.world else { return Vec::new() };
    let is_slight = run.may_use_profile && !setting.kind.acts_on_profile();
    let reach = is_slight.then(|| paragraph("muted", "In this world, the profile can change only the closing words."));
    reach.into_iter().chain(run.told().map(|note| paragraph("told", note))).collect()
}

fn outcome(run: &Run) -> Vec<AnyView> {
    let Some(world) = run.world().filter(|_| run.ended.is_some() && run.scenario.world.is_some()) else {
        return Vec::new();
    };
    let (verdict, text) = match world.outcome() {
        Some(outcome) if outcome.success => ("success", format!("✓ Success. {}", outcome.wanted)),
        Some(outcome) => {
            ("failure", format!("✗ Not achieved, with a score of {:.2}. {}", outcome.score, outcome.wanted))
        }
        None => ("unchecked", "Code knows no goal for this task, so it is not checked.".into()),
    };
    vec![view! { <p class="outcome" role="status" data-outcome=verdict>{text}</p> }.into_any()]
}

/// For the first player. The cast has a box for each of the others.
fn hand_over(director: Director) -> AnyView {
    let player = Memo::new(move |_| {
        let run = director.run.read();
        let is_elsewhere = run.players().iter().skip(1).any(|role| run.taken.contains(role));
        let can_change = run.ended.is_none() && !is_elsewhere && (run.lanes().is_empty() || !run.lines.is_empty());
        run.players()
            .first()
            .filter(|_| can_change)
            .map(|role| (role.clone(), run.taken.contains(role), run.lines.is_empty()))
    });
    live(move || {
        let Some((role, is_taken, is_new)) = player.get() else { return Vec::new() };
        let words = match (is_taken, is_new) {
            (true, _) => "Hand back",
            (false, true) => "Play by hand",
            (false, false) => "Take over",
        };
        vec![button(words, "", move || director.set_taken(&role, !is_taken))]
    })
}

fn picture(drawing: &Drawing, hand: Option<Director>) -> AnyView {
    let shown = drawing.panels.iter().filter(|panel| hand.is_some() || panel.layout != Layout::Moves);
    let player = hand.and_then(|director| director.run.read().cues().pop());
    let turn = player.map(|cue| paragraph("note", &format!("Your turn as {}.", label(&cue.role))));
    let chart = drawing.chart.iter().map(|chart| chart_view(chart, "From the diary. It is not medical advice."));
    let tree =
        (!drawing.tree.is_empty()).then(|| fold("Accessibility tree", false, vec![paragraph("prompt", &drawing.tree)]));
    row("picture", turn.into_iter().chain(shown.map(|own| panel(own, hand))).chain(chart).chain(tree).collect())
}

fn panel(panel: &Panel, hand: Option<Director>) -> AnyView {
    let layout = match panel.layout {
        Layout::Cards => "tiles as-cards",
        Layout::Chat => "tiles as-chat",
        Layout::Lines => "tiles as-lines",
        _ => "tiles as-chips",
    };
    let title = (!panel.title.is_empty()).then(|| view! { <h4 dir="auto">{panel.title.clone()}</h4> }.into_any());
    row(
        "panel",
        title.into_iter().chain([row(layout, panel.tiles.iter().map(|own| tile(own, hand)).collect())]).collect(),
    )
}

fn tile(tile: &Tile, hand: Option<Director>) -> AnyView {
    let Tile { icon, label, detail, is_marked, control, .. } = tile.clone();
    let class = if is_marked { "tile marked" } else { "tile" };
    if let Some(Control::Type(start)) = control {
        return field(label, detail, start, hand);
    }
    let content = view! {
        {(!icon.is_empty())
            .then(|| {
                view! {
                    <span class="icon" aria-hidden="true">
                        {icon}
                    </span>
                }
            })}
        <span dir="auto">{label}</span>
        {(!detail.is_empty()).then(|| view! { <small dir="auto">{detail}</small> })}
    }
    .into_any();
    match (control, hand) {
        (Some(Control::Press(action)), Some(director)) => view! {
            <button
                type="button"
                class=class
                aria-pressed=is_marked.then_some("true")
                on:click=move |_| director.answer(&action)
            >
                {content}
            </button>
        }
        .into_any(),
        (control, _) => view! {
            <div class=class data-control=control.is_some()>
                {content}
            </div>
        }
        .into_any(),
    }
}

fn field(label: String, text: String, start: String, hand: Option<Director>) -> AnyView {
    let typed = RwSignal::new(text);
    let enter = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        hand.iter().for_each(|director| director.answer(&format!("{start}{}]", typed.get_untracked())));
    };
    view! {
        <form class="typed" on:submit=enter>
            <label class="field grow">
                <span>{label}</span>
                <input dir="auto" maxlength=MOST_TYPED_BYTES / 10 readonly=hand.is_none() bind:value=typed />
            </label>
            {hand.map(|_| view! { <button>"Enter"</button> })}
        </form>
    }
    .into_any()
}
