//! The choice, and the way back to the CPU.

use std::cell::Cell;
use std::io::Cursor;
use std::task::{Context, Waker};

use futures::executor::block_on;
use twofold_fixtures::tiny::{GgmlDType, Tiny};
use twofold_interface::placement::Fault;
use twofold_interface::{EngineError, Event, Guidance, Message, Priority, Request, Role, Sampling, Steering};

use super::*;
use crate::backend::webgpu::tests::open_gpu;

fn place(gpu: Result<Rc<Gpu>, Reason>, tiny: &Tiny, wish: Wish) -> (Chat, Placed) {
    let bytes = tiny.bytes();
    block_on(load_with(gpu, move || Ok(Cursor::new(bytes.clone())), LoadOptions::default(), wish, |_| {})).unwrap()
}

fn requests() -> Vec<Request> {
    let user = |text: &str| vec![Message::new(Role::User, text)];
    let sampling = Sampling { seed: 5, temperature: 0.0, top_p: 0.9, repetition_penalty: 1.1, max_tokens: 12 };
    let generate =
        |slot: &str, steering| Request::Generate { slot: slot.into(), messages: user(slot), sampling, steering };
    vec![
        generate("plain", Steering::default()),
        generate(
            "guided",
            Steering { guidance: Some(Guidance { without: user("Hi"), strength: 1.5 }), ..Steering::default() },
        ),
        Request::Score { messages: user("Hi"), continuation: "long ".repeat(50) },
    ]
}

/// Each request's text, and its last event. `interfere` comes after the fourth step, in mid-reply.
fn run(chat: &mut Chat, interfere: impl Fn()) -> Vec<(String, Event)> {
    let (mut outbox, mut steps) = (Vec::new(), 0);
    for (request, id) in requests().into_iter().zip(0..) {
        chat.start(id, request, &Default::default(), Priority::Interactive).unwrap();
    }
    while chat.most_urgent().is_some() {
        assert!(chat.step(128, &mut outbox, &mut Context::from_waker(Waker::noop())).is_ready());
        steps += 1;
        if steps == 4 {
            assert!(outbox.iter().any(|(_, event)| matches!(event, Event::Text(_))));
            assert!(!outbox.iter().any(|(_, event)| matches!(event, Event::Generated { .. } | Event::Scored(_))));
            interfere();
        }
    }
    let outcome = |id| {
        let own: Vec<_> = outbox.iter().filter(|(other, _)| *other == id).map(|(_, event)| event.clone()).collect();
        assert_eq!(own.iter().filter(|event| event.is_last()).count(), 1, "{own:?}");
        let text = own.iter().filter_map(|event| if let Event::Text(text) = event { Some(&**text) } else { None });
        (text.collect(), own[own.len() - 1].clone())
    };
    (0..3).map(outcome).collect()
}

#[test]
fn after_any_fault_in_mid_reply_every_request_goes_on_where_it_was() {
    let expected = run(&mut place(Err(Reason::NoAdapter), &Tiny::llama(), Wish::Auto).0, || {});
    let lose = |gpu: &Gpu| gpu.device.destroy();
    let exhaust = |gpu: &Gpu| drop(gpu.buffer(u64::MAX));
    for (interfere, fault) in [(&lose as &dyn Fn(&Gpu), Fault::Lost), (&exhaust, Fault::OutOfMemory)] {
        let Some(gpu) = open_gpu() else { return };
        let (mut chat, placed) = place(Ok(Rc::clone(&gpu)), &Tiny::llama(), Wish::Gpu);
        assert_eq!(placed.placement().reason, Reason::GpuWasChosen);
        let found = run(&mut chat, || interfere(&gpu));
        assert_eq!((placed.placement().reason, placed.traffic()), (Reason::Failed(fault), None));
        assert_eq!([&found[0].0, &found[1].0], [&expected[0].0, &expected[1].0]);
        let (Event::Scored(found), Event::Scored(expected)) = (&found[2].1, &expected[2].1) else {
            panic!("{found:?}")
        };
        assert!(twofold_fixtures::differences(&found.logprobs, &expected.logprobs).1 < 0.01);
    }
}

#[test]
fn if_the_file_is_gone_by_then_the_requests_fail_and_later_ones_try_again() {
    let Some(gpu) = open_gpu() else { return };
    let (bytes, is_there) = (Tiny::llama().bytes(), Rc::new(Cell::new(true)));
    let is_readable = Rc::clone(&is_there);
    let open = move || is_readable.get().then(|| Cursor::new(bytes.clone())).ok_or(std::io::ErrorKind::NotFound.into());
    let (mut chat, _) =
        block_on(load_with(Ok(Rc::clone(&gpu)), open, LoadOptions::default(), Wish::Gpu, |_| {})).unwrap();
    is_there.set(false);
    for (_, last) in run(&mut chat, || gpu.device.destroy()) {
        assert!(
            matches!(&last, Event::Failed(EngineError::Internal(cause)) if cause.contains("could not be read")),
            "{last:?}"
        );
    }
    is_there.set(true);
    assert!(matches!(run(&mut chat, || {})[0].1, Event::Generated { .. }));
}

#[test]
fn by_itself_it_takes_no_software_adapter_and_otherwise_the_faster() {
    for is_software in [true, false] {
        let Some(mut gpu) = open_gpu() else { return };
        Rc::get_mut(&mut gpu).unwrap().is_software = is_software;
        let Placement { reason, adapter, trial, .. } = place(Ok(gpu), &Tiny::llama(), Wish::Auto).1.placement();
        let is_faster = trial.map(|trial| trial::turn_seconds(trial.gpu) < trial::turn_seconds(trial.cpu));
        let expected =
            is_faster.map_or(Reason::SoftwareAdapter, |is| if is { Reason::GpuIsFaster } else { Reason::CpuIsFaster });
        assert_eq!((reason, is_faster.is_none(), adapter.is_some()), (expected, is_software, true));
    }
}

#[test]
fn a_model_that_the_kernels_cannot_take_runs_on_the_cpu_with_the_reason() {
    let odd_heads = Tiny::llama()
        .with("llama.attention.head_count", twofold_fixtures::tiny::Value::U32(16))
        .with("llama.attention.head_count_kv", twofold_fixtures::tiny::Value::U32(8));
    for (tiny, cause) in [(odd_heads, "heads of 4"), (Tiny::new("llama", 48, GgmlDType::F32), "stock code")] {
        let Some(gpu) = open_gpu() else { return };
        let placement = place(Ok(gpu), &tiny, Wish::Gpu).1.placement();
        assert!(!placement.is_on_gpu() && placement.to_string().contains(cause), "{placement}");
    }
}

#[test]
fn a_sample_has_every_kind_of_layer_however_late_it_comes() {
    let mut bytes =
        Cursor::new(std::fs::read(twofold_fixtures::golden::path("decoders/gemma3").with_extension("gguf")).unwrap());
    let mut file = Gguf::open(&mut bytes).unwrap();
    let whole = crate::decoder::Decoder::read(&file).unwrap();
    file.tensors.get_mut("blk.3.ffn_down.weight").unwrap().kind.tuned = Some(crate::kernels::Precision::Q4_0);
    let layers = |weights| {
        let sample = sample::Sample::new(&whole, &file.tensors, weights);
        let original = |layer| {
            let start = |layer: usize, tensors: &std::collections::HashMap<_, crate::gguf::Stored>| {
                tensors[&format!("blk.{layer}.attn_q.weight")].start
            };
            (0..whole.layers.len()).find(|&other| start(other, &file.tensors) == start(layer, &sample.tensors)).unwrap()
        };
        Vec::from_iter((0..sample.decoder.layers.len()).map(original))
    };
    // The sixth is the first to see beyond a window.
    assert_eq!((layers(0), layers(4 * sample::layer_weights(&whole))), (vec![0, 3, 5], vec![0, 1, 3, 5]));
}
