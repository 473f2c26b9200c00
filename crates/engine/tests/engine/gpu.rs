//! Whole models on a GPU, which in CI is lavapipe. The kernels have tests of their own.

use std::rc::Rc;

use futures::executor::block_on;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use twofold_fixtures::golden::{self, DECODERS, scored};
use twofold_fixtures::tiny::Tiny;
use twofold_fixtures::{model, trained};
use twofold_interface::placement::{Reason, Wish};

use super::adapters::{adapted, attach};
use super::*;

/// Nothing, if the test must be skipped.
fn on_gpu(bytes: Vec<u8>) -> Option<Runtime> {
    twofold_engine::start_threads();
    let bytes = Rc::<[u8]>::from(bytes);
    let open = move || Ok(Cursor::new(Rc::clone(&bytes)));
    let runtime = block_on(Runtime::load_placed(open, LoadOptions::default(), Wish::Gpu, |_| {})).unwrap();
    let placement = runtime.placement().unwrap();
    if placement.reason == Reason::NoAdapter {
        twofold_fixtures::skip("there is no GPU driver, such as Debian's mesa-vulkan-drivers");
        return None;
    }
    println!("{placement:?}");
    assert_still_there(&runtime);
    Some(runtime)
}

/// The CPU would have stood in without a word.
fn assert_still_there(runtime: &Runtime) {
    assert_eq!(runtime.placement().unwrap().reason, Reason::GpuWasChosen);
}

#[test]
fn the_real_model_matches_transformers_and_with_its_adapter_peft() {
    const ID: &str = "smollm2-135m";
    let Some(mut runtime) = on_gpu(std::fs::read(model(ID)).unwrap()) else { return };
    // The fifth case would take lavapipe four minutes. The kernels' tests have a long context.
    golden::check_first_scores(ID, &scored(&outcomes(&mut runtime, &golden::score_requests(ID)[..4])));
    attach(&mut runtime, "profile", &trained(&format!("trained/{ID}-profile.gguf"))).unwrap();
    let cases = format!("{ID}-profile");
    let requests: Vec<_> =
        golden::score_requests(&cases).into_iter().map(|request| (Some("profile"), request)).collect();
    golden::check_scores(&cases, &scored(&adapted(&mut runtime, &requests).0));
    assert_still_there(&runtime);
}

#[test]
fn each_decoder_matches_transformers_in_at_most_eight_dispatches_a_layer() {
    for name in DECODERS {
        let Some(mut runtime) = on_gpu(std::fs::read(golden::path(name).with_extension("gguf")).unwrap()) else {
            return;
        };
        let (_, error) = golden::score_errors(name, &scored(&outcomes(&mut runtime, &golden::score_requests(name))));
        println!("{name} is off by {error}");
        assert!(error < golden::GPU_DECODER_TOLERANCE, "{name} is off by {error}");
        let traffic = runtime.traffic().unwrap();
        // The embeddings, the logits and the answers are one more each.
        assert!(traffic.dispatches <= traffic.steps * (8 * traffic.layers + 3), "{name}: {traffic:?}");
    }
}

#[test]
fn a_result_never_depends_on_what_else_ran() {
    let [Some(mut busy), Some(mut quiet)] = [(); 2].map(|()| on_gpu(Tiny::llama().bytes())) else { return };
    let mut runner = TestRunner::new(seeded(1));
    for _ in 0..3 {
        let script = batching::script().new_tree(&mut runner).unwrap().current();
        batching::check_script(&mut busy, &script, |request| {
            quiet.submit(0, request.clone(), Priority::Interactive);
            while quiet.has_work() {
                quiet.step(4);
            }
            quiet.take_events().into_iter().map(|(_, event)| event).collect()
        });
    }
    [busy, quiet].iter().for_each(assert_still_there);
}

#[test]
fn a_token_for_four_panes_is_one_submission_allocates_nothing_and_reads_a_few_bytes() {
    let Some(mut runtime) = on_gpu(Tiny::llama().bytes()) else { return };
    for (pane, id) in ["a", "b", "c", "d"].into_iter().zip(0..) {
        runtime.submit(id, generate(pane, user(pane), 40), Priority::Interactive);
    }
    // The others wait for the first to read what they share.
    (0..2).for_each(|_| _ = runtime.step(MOST_STEP_TOKENS));
    let before = runtime.traffic().unwrap();
    let written: usize = (0..5).map(|_| runtime.step(MOST_STEP_TOKENS)).sum();
    assert!(written > 5 * 3, "a reply may end early, but not most");
    let traffic = runtime.traffic().unwrap().since(before);
    assert_eq!((traffic.submissions, traffic.allocations, traffic.bytes_read), (5, 0, 16 * written as u64));
    assert_eq!(traffic.dispatches, 5 * (6 * traffic.layers + 3));
}

#[test]
fn steering_and_reading_agree_with_the_cpu_whatever_is_batched_with_them() {
    let Some(mut runtime) = on_gpu(control::model()).map(control::equipped) else { return };
    let (requests, mut cpu) = (control::mixed(), control::equipped(load(&control::model())));
    let together = control::run(&mut runtime, &requests, MOST_STEP_TOKENS);
    for (request, found) in requests.chunks(1).zip(together) {
        assert_eq!(control::run(&mut runtime, request, 5), std::slice::from_ref(&found));
        let expected = control::numbers(control::run(&mut cpu, request, MOST_STEP_TOKENS).remove(0));
        let (_, largest) = twofold_fixtures::differences(&control::numbers(found), &expected);
        assert!(largest < 0.1, "{request:?} is off by {largest}");
    }
    assert_still_there(&runtime);
}
