//! Chooses a reply's tokens from its own random stream.

use candle_core::{Device, Error, Result, Tensor};
use rand::SeedableRng;
use rand::distr::weighted::WeightedIndex;
use rand::distr::{Distribution, Uniform};
use rand::rngs::StdRng;
use twofold_interface::Sampling;

use crate::backend::{Draw, Shortlist};

/// The repetition penalty looks this many tokens back, and only within the reply: a character's
/// own words in the prompt are there to be reused.
const PENALTY_WINDOW: usize = 64;
/// Tokens e⁹ (8,000) times less likely than the best are left out, which spares sorting
/// the whole vocabulary for every token.
const LOG_ODDS_CUTOFF: f32 = 9.0;
/// Below this temperature, the likeliest token is taken.
const GREEDY: f64 = 1e-7;

pub struct Sampler {
    random: StdRng,
    sampling: Sampling,
}

impl Sampler {
    pub fn new(sampling: Sampling) -> Self {
        Self { random: StdRng::seed_from_u64(sampling.seed), sampling }
    }

    /// What the next token is to be drawn from. `lowered` is taken off those tokens' logits.
    pub fn shortlist(&self, reply: &[u32], lowered: Vec<(u32, f32)>) -> Shortlist {
        let mut repeated = reply[reply.len().saturating_sub(PENALTY_WINDOW)..].to_vec();
        repeated.sort_unstable();
        repeated.dedup();
        let Sampling { temperature, top_p, repetition_penalty, .. } = self.sampling;
        let margin = LOG_ODDS_CUTOFF * temperature.max(0.0);
        // `draw` will take this very number from the stream, even if it is handed one candidate.
        let chance = Uniform::new(0.0, 1.0).expect("the range is not empty").sample(&mut self.random.clone());
        let temperature = if f64::from(temperature) < GREEDY { 0.0 } else { temperature };
        Shortlist { lowered, repeated, repetition_penalty, margin, draw: Draw { temperature, top_p, chance } }
    }

    pub fn sample(&mut self, candidates: &[(u32, f32)]) -> Result<u32> {
        let logits = Tensor::from_iter(candidates.iter().map(|&(_, logit)| logit), &Device::Cpu)?;
        Ok(candidates[self.draw(&logits)?].0)
    }

    /// A place in `logits`. A seed gives the very draws of Candle's `LogitsProcessor`, so shared links repeat.
    fn draw(&mut self, logits: &Tensor) -> Result<usize> {
        let (temperature, top_p) = (f64::from(self.sampling.temperature), self.sampling.top_p);
        if temperature < GREEDY {
            return Ok(logits.argmax(0)?.to_scalar::<u32>()? as usize);
        }
        let mut shares = candle_nn::ops::softmax_last_dim(&(logits / temperature)?)?.to_vec1::<f32>()?;
        if 0.0 < top_p && top_p < 1.0 {
            let (mut likeliest_first, mut covered) = (shares.iter_mut().collect::<Vec<_>>(), 0.0);
            likeliest_first.sort_by(|a, b| b.total_cmp(a));
            for share in likeliest_first {
                *share = if covered < top_p { *share } else { 0.0 };
                covered += *share;
            }
        }
        Ok(WeightedIndex::new(shares).map_err(Error::wrap)?.sample(&mut self.random))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLING: Sampling =
        Sampling { seed: 7, temperature: 1.0, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 1 };

    fn draws(sampling: Sampling, logits: [f32; 4], reply: &[u32]) -> Vec<u32> {
        let mut sampler = Sampler::new(sampling);
        let candidates = sampler.shortlist(reply, Vec::new()).of(&mut logits.clone()).unwrap();
        (0..400).map(|_| sampler.sample(&candidates).unwrap()).collect()
    }

    #[test]
    fn a_seed_repeats_its_draws_and_another_does_not() {
        assert_eq!(draws(SAMPLING, [0.0; 4], &[]), draws(SAMPLING, [0.0; 4], &[]));
        assert_ne!(draws(SAMPLING, [0.0; 4], &[]), draws(Sampling { seed: 8, ..SAMPLING }, [0.0; 4], &[]));
    }

    #[test]
    #[cfg(feature = "stock")]
    fn every_draw_is_the_one_that_candle_makes() {
        use candle_transformers::generation::LogitsProcessor;

        for (temperature, top_p) in [(0.0, 0.9), (0.5, 0.9), (0.9, 0.3), (2.0, 1.0), (1.0, 0.0)] {
            let mut own = Sampler::new(Sampling { temperature, top_p, ..SAMPLING });
            let mut twin = LogitsProcessor::new(SAMPLING.seed, Some(temperature.into()), Some(top_p.into()));
            for round in 1..300 {
                // Rounded, so that there are ties.
                let logits = (0..1 + round % 40).map(|token| (((token * round) as f32).sin() * 6.0).round() / 2.0);
                let logits = Tensor::from_iter(logits, &Device::Cpu).unwrap();
                assert_eq!(own.draw(&logits).unwrap(), twin.sample(&logits).unwrap() as usize);
            }
        }
    }

    #[test]
    fn top_p_keeps_only_the_likeliest_tokens() {
        let drawn = draws(Sampling { top_p: 0.7, ..SAMPLING }, [0.1f32, 0.5, 0.3, 0.1].map(f32::ln), &[]);
        assert!(drawn.contains(&1) && drawn.contains(&2) && !drawn.contains(&0) && !drawn.contains(&3));
    }

    #[test]
    fn the_penalty_lowers_a_used_token_once_whatever_its_sign() {
        let greedy = Sampling { temperature: 0.0, repetition_penalty: 1.2, ..SAMPLING };
        assert_eq!(draws(greedy, [10.0, 9.0, 0.0, 0.0], &[0])[0], 1);
        assert_eq!(draws(greedy, [-9.0, -10.0, -20.0, -20.0], &[0])[0], 1);
        assert_eq!(draws(greedy, [10.0, 8.0, 0.0, 0.0], &[0, 0, 0])[0], 0);
    }

    #[test]
    fn logits_that_are_not_numbers_are_an_error() {
        assert!(Sampler::new(SAMPLING).shortlist(&[], Vec::new()).of(&mut [f32::NAN; 4]).is_err());
    }
}
