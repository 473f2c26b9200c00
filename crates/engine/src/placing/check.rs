//! Takes a back end through every kernel on a short prompt, for its logits to be compared with another's.

use std::rc::Rc;

use twofold_interface::placement::Fault;
use twofold_interface::{EngineError, LoadError, Sampling};

use crate::adapter::{Adaptation, Adapter};
use crate::backend::webgpu::{Refusal, WebGpu};
use crate::backend::{Answer, Backend, Cpu, Feed, Want};
use crate::control::Directions;
use crate::decoder::Decoder;
use crate::gguf::corrupt;
use crate::kernels::LowRank;
use crate::sampler::Sampler;

/// Between an answer and what its own row of logits gives.
const MOST_ANSWER_ERROR: f32 = 0.01;
const DRAWS: u64 = 3;
const RANK: usize = 4;

type Changes = (Adaptation, Directions);

/// A back end whose faults end its passes.
pub trait Entrant: Backend {
    async fn answer(&mut self, feeds: Vec<Feed<'_, Self::Cache>>) -> Result<Vec<Vec<Answer>>, Refusal>;

    /// Runs `tokens` from `position` on in each cache, and gives the answer to the want beside it. The last cache is
    /// the one that is adapted and steered.
    async fn feed(
        &mut self,
        caches: Vec<(&mut Self::Cache, Want)>,
        position: usize,
        tokens: &[u32],
        changes: Option<&Changes>,
    ) -> Result<Vec<Answer>, Refusal> {
        let mut feeds = Vec::new();
        for (cache, want) in caches {
            if !self.make_room(cache, position..position + tokens.len()) {
                return Err(LoadError::OutOfMemory.into());
            }
            feeds.push(Feed { cache, position, tokens, wants: vec![want], adaptation: None, directions: None });
        }
        if let Some((last, (adaptation, directions))) = feeds.last_mut().zip(changes) {
            (last.adaptation, last.directions) = (Some(adaptation), Some(directions));
        }
        Ok(self.answer(feeds).await?.into_iter().flatten().collect())
    }
}

impl Entrant for Cpu {
    async fn answer(&mut self, feeds: Vec<Feed<'_, Self::Cache>>) -> Result<Vec<Vec<Answer>>, Refusal> {
        let answers: Result<_, EngineError> = self.run(feeds).await.into_iter().collect();
        Ok(answers.map_err(|_| corrupt("its output is not a number"))?)
    }
}

impl Entrant for WebGpu {
    async fn answer(&mut self, feeds: Vec<Feed<'_, Self::Cache>>) -> Result<Vec<Vec<Answer>>, Refusal> {
        Ok(self.try_run(feeds).await?)
    }
}

fn sampler(seed: u64) -> Sampler {
    Sampler::new(Sampling { seed, temperature: 1.0, top_p: 0.9, repetition_penalty: 1.5, max_tokens: 1 })
}

/// As for a reply that has `reply` so far.
pub fn draw(seed: u64, reply: &[u32]) -> Want {
    Want::Shortlist(sampler(seed).shortlist(reply, vec![(reply[0], 1.0)]))
}

fn values(answer: Answer) -> Vec<f32> {
    match answer {
        Answer::Tokens(tokens) => tokens.into_iter().map(|(_, value)| value).collect(),
        Answer::LogProbability(value) => vec![value],
        Answer::Row(row) => row,
    }
}

/// To every matrix and every layer's output, by about as much as real ones are.
pub fn made_up_changes(decoder: &Decoder) -> Changes {
    let wave = |length: usize, size: f32| (0..length).map(|place| size * (place as f32).sin()).collect();
    let change = |rows, columns| LowRank {
        rank: RANK,
        down: wave(RANK * columns, (columns as f32).sqrt().recip()),
        up: wave(RANK * rows, 0.2),
    };
    let changes = decoder
        .all_stacks()
        .into_iter()
        .flat_map(|stack| stack.parts.into_iter().map(move |(name, rows)| (name, change(rows, stack.columns))));
    let adapter = Rc::new(Adapter { changes: changes.collect(), invocation: Vec::new() });
    let directions = (0..decoder.layers.len()).map(|layer| (layer, wave(decoder.width, 0.2)));
    (Adaptation::of(&adapter, &[]).expect("it applies throughout"), Directions(directions.collect()))
}

pub struct Logits {
    /// Of one token: alone, among four, and among eight. Then of the same under an adapter, and steered.
    rows: Vec<Vec<f32>>,
}

impl Logits {
    /// Every other kind of answer must agree with the row that it comes from.
    pub async fn of<B: Entrant>(backend: &mut B, prompt: &[u32], changes: &Changes) -> Result<Self, Refusal> {
        let (mut cache, end, mut rows) = (backend.empty_cache(), prompt.len(), Vec::new());
        backend.feed(vec![(&mut cache, Want::Top(1))], 0, prompt, None).await?;
        let others = || [Want::Top(1), Want::Top(3), Want::LogProbability(prompt[2])];
        let draws = || (0..DRAWS).map(|seed| draw(seed, prompt));
        let mut answers = Vec::new();
        for count in [1, 4, 8] {
            let wants = [Want::Row].into_iter().chain(others()).chain(draws()).chain([Want::Row]);
            let mut forks = Vec::from_iter((0..count).map(|_| backend.fork(&cache, end)));
            let changes = (count == 8).then_some(changes);
            answers = backend.feed(forks.iter_mut().zip(wants).collect(), end, &prompt[..1], changes).await?;
            rows.push(values(answers.remove(0)));
        }
        rows.extend(answers.pop().map(values));

        let expected = |want: Want| want.answer(rows[2].clone()).map_err(|_| Fault::Wrong);
        let mut answers = answers.into_iter();
        for (want, found) in others().into_iter().zip(&mut answers) {
            // Tokens may tie, so only the values are compared.
            let pairs = values(found).into_iter().zip(values(expected(want)?));
            if !{ pairs }.all(|(found, expected)| (found - expected).abs() < MOST_ANSWER_ERROR) {
                return Err(Fault::Wrong.into());
            }
        }
        let mut misses = 0;
        for ((seed, want), found) in (0..).zip(draws()).zip(answers) {
            let pick =
                |answer| if let Answer::Tokens(tokens) = answer { sampler(seed).sample(&tokens).ok() } else { None };
            misses += usize::from(pick(found) != pick(expected(want)?));
        }
        // Rounding can tip one draw over to its neighbour.
        if misses > 1 { Err(Fault::Wrong.into()) } else { Ok(Self { rows }) }
    }

    pub fn depend_on_the_batch(&self) -> bool {
        self.rows[0] != self.rows[1] || self.rows[0] != self.rows[2]
    }

    /// The squared difference as a share of the expected squares, for the row in which that is largest.
    pub fn difference(&self, expected: &Self) -> f64 {
        let square = |value: f32| f64::from(value).powi(2);
        let of_row = |(found, expected): (&Vec<f32>, &Vec<f32>)| {
            let errors: f64 = found.iter().zip(expected).map(|(found, expected)| square(found - expected)).sum();
            errors / expected.iter().copied().map(square).sum::<f64>().max(f64::MIN_POSITIVE)
        };
        self.rows.iter().zip(&expected.rows).map(of_row).fold(0.0, f64::max)
    }
}
