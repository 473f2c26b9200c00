//! Batching, caching, priority and cancelling change how much is read, and never a result.

use std::collections::HashMap;

use proptest::prelude::*;
use twofold_fixtures::tiny::Tiny;
use twofold_interface::Usage;

use super::*;

/// Long enough to cross pages, and together to overflow the cache's budget.
fn prompt() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(vec!["a".repeat(29), "b".repeat(150), "c".into()]), 1..6)
        .prop_map(|parts| parts.concat())
}

fn request() -> impl Strategy<Value = Request> {
    prop_oneof![
        (0..4, prompt(), 1..12usize).prop_map(|(slot, prompt, tokens)| generate(
            &format!("{slot}"),
            user(&prompt),
            tokens
        )),
        (prompt(), 1..50usize).prop_map(|(prompt, length)| score(&prompt, &"xy".repeat(length))),
        (0..4, prompt())
            .prop_map(|(slot, prompt)| Request::Prepare { slot: format!("{slot}"), messages: user(&prompt) }),
    ]
}

/// The events without what depends on the cache.
fn results(events: &[Event]) -> Vec<Event> {
    let result = |event: &Event| match event {
        Event::Reading { .. } => None,
        Event::Generated { ending, usage } => {
            Some(Event::Generated { ending: *ending, usage: Usage { cached: 0, ..*usage } })
        }
        other => Some(other.clone()),
    };
    events.iter().filter_map(result).collect()
}

/// Runs to the end, and returns the number of steps and of tokens read.
fn work(runtime: &mut Runtime) -> (usize, usize) {
    std::iter::from_fn(|| runtime.has_work().then(|| runtime.step(MOST_STEP_TOKENS)))
        .fold((0, 0), |(steps, tokens), read| (steps + 1, tokens + read))
}

/// A request, whether it is urgent, how many steps of what budget follow it, and which request is then cancelled.
type Line = (Request, bool, usize, usize, Option<u32>);

pub fn script() -> impl Strategy<Value = Vec<Line>> {
    let line = (request(), any::<bool>(), 0..3usize, 1..130usize, prop::option::weighted(0.15, 0..40u32));
    prop::collection::vec(line, 1..40)
}

/// Each request must get the events that `alone` gives for it, up to where it was cancelled.
pub fn check_script(runtime: &mut Runtime, script: &[Line], mut alone: impl FnMut(&Request) -> Vec<Event>) {
    for ((request, is_urgent, steps, budget, cancelled), id) in script.iter().zip(0..) {
        runtime.submit(id, request.clone(), if *is_urgent { Priority::Interactive } else { Priority::Background });
        (0..*steps).for_each(|_| _ = runtime.step(*budget));
        cancelled.iter().for_each(|other| runtime.cancel(other % (id + 1)));
    }
    work(runtime);
    let mut found: HashMap<u32, Vec<Event>> = HashMap::new();
    runtime.take_events().into_iter().for_each(|(id, event)| found.entry(id).or_default().push(event));

    for ((request, ..), id) in script.iter().zip(0..) {
        let (found, alone) = (results(&found[&id]), results(&alone(request)));
        match found.strip_suffix(&[Event::Cancelled]) {
            Some(before) => assert!(alone.starts_with(before) && before.len() < alone.len()),
            None => assert_eq!(found, alone),
        }
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_result_never_depends_on_what_else_ran(script in script()) {
        let model = Tiny::llama().bytes();
        check_script(&mut load(&model), &script, |request| events(&mut load(&model), std::slice::from_ref(request)).remove(0));
    }
}

#[test]
fn panes_advance_in_one_pass() {
    let steps = |panes: &[&str]| {
        let mut runtime = load(&Tiny::llama().bytes());
        panes
            .iter()
            .zip(0..)
            .for_each(|(pane, id)| runtime.submit(id, generate(pane, user(pane), 10), Priority::Interactive));
        work(&mut runtime).0
    };
    assert_eq!((steps(&["a"]), steps(&["a", "b", "c", "d"])), (10, 10));
}

#[test]
fn many_continuations_read_their_prompt_once() {
    let mut runtime = load(&Tiny::llama().bytes());
    (0..100).for_each(|id| runtime.submit(id, score(&"p".repeat(500), &format!("{id:03}")), Priority::Background));
    let (steps, tokens) = work(&mut runtime);
    // The template adds 19 tokens. Each continuation reads the prompt's last token, and two of its own.
    assert_eq!(tokens, 518 + 100 * 3);
    assert!(steps < 20, "{steps} steps");
}

#[test]
fn a_prepared_prefix_and_a_recent_one_cost_nothing_until_the_budget_is_spent() {
    let mut runtime = load(&Tiny::llama().bytes());
    let mut prepare = |character: char| {
        let messages = vec![Message::new(Role::System, character.to_string().repeat(400))];
        runtime.submit(0, Request::Prepare { slot: "role".into(), messages }, Priority::Background);
        work(&mut runtime).1
    };
    assert!(prepare('a') > 400 && prepare('b') > 400);
    assert_eq!((prepare('a'), prepare('b')), (0, 0));
    ('c'..='m').for_each(|character| _ = prepare(character));
    assert!(prepare('a') > 400, "the oldest prefix should have been evicted");
}

#[test]
fn a_pane_keeps_its_cache_however_much_else_is_read() {
    let mut runtime = load(&Tiny::llama().bytes());
    let request = [generate("pane", user(&"p".repeat(300)), 1)];
    outcomes(&mut runtime, &request);
    outcomes(&mut runtime, &('a'..='h').map(|letter| score(&letter.to_string().repeat(900), "x")).collect::<Vec<_>>());
    let [Event::Generated { usage, .. }] = outcomes(&mut runtime, &request)[..] else { panic!() };
    assert_eq!(usage.cached, usage.prompt - 1);
}

#[test]
fn interactive_work_goes_ahead_of_background_work() {
    let mut runtime = load(&Tiny::llama().bytes());
    (0..40).for_each(|id| runtime.submit(id, score(&format!("{id}{}", "p".repeat(500)), "x"), Priority::Background));
    runtime.step(MOST_STEP_TOKENS);
    runtime.take_events();
    runtime.submit(99, generate("pane", user("Hello"), 5), Priority::Interactive);
    (0..5).for_each(|_| _ = runtime.step(MOST_STEP_TOKENS));
    let events = runtime.take_events();
    assert!(events.iter().all(|&(id, _)| id == 99) && events.last().unwrap().1.is_last(), "{events:?}");
}
