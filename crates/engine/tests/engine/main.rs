//! The engine through its public interface, on tiny generated models and on the real ones.

mod adapters;
mod batching;
mod control;
mod decoders;
mod files;
mod golden;
mod gpu;
mod llama_cpp;
mod quantizing;
mod steering;
mod text;

use std::io::Cursor;
use std::path::Path;

use proptest::test_runner::{Config, RngSeed};
use twofold_engine::{LoadOptions, MOST_STEP_TOKENS, Runtime};
use twofold_interface::{Event, LoadError, Message, Priority, Request, Role, Sampling};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() }
}

fn load_with(bytes: &[u8], options: LoadOptions) -> Result<Runtime, LoadError> {
    Runtime::load(&mut Cursor::new(bytes), options, &mut |_| {})
}

fn load(bytes: &[u8]) -> Runtime {
    load_with(bytes, LoadOptions::default()).unwrap()
}

fn open(path: &Path) -> Runtime {
    twofold_engine::start_threads();
    load(&std::fs::read(path).unwrap())
}

/// Submits the requests together, and returns each one's events.
fn events(runtime: &mut Runtime, requests: &[Request]) -> Vec<Vec<Event>> {
    requests.iter().zip(0..).for_each(|(request, id)| runtime.submit(id, request.clone(), Priority::Interactive));
    while runtime.has_work() {
        runtime.step(MOST_STEP_TOKENS);
    }
    let mut events = vec![Vec::new(); requests.len()];
    runtime.take_events().into_iter().for_each(|(id, event)| events[id as usize].push(event));
    events
}

fn outcomes(runtime: &mut Runtime, requests: &[Request]) -> Vec<Event> {
    events(runtime, requests).into_iter().map(|mut events| events.pop().unwrap()).collect()
}

fn reply(events: &[Event]) -> String {
    events.iter().filter_map(|event| if let Event::Text(text) = event { Some(text.as_str()) } else { None }).collect()
}

fn user(text: &str) -> Vec<Message> {
    vec![Message::new(Role::User, text)]
}

fn generate(slot: &str, messages: Vec<Message>, max_tokens: usize) -> Request {
    let sampling = Sampling { seed: 5, temperature: 0.5, top_p: 0.9, repetition_penalty: 1.1, max_tokens };
    Request::Generate { slot: slot.into(), messages, sampling, steering: Default::default() }
}

fn score(prompt: &str, continuation: &str) -> Request {
    Request::Score { messages: user(prompt), continuation: continuation.into() }
}
