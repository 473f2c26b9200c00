//! What a sequence wants to know of the token that follows. A back end whose logits lie elsewhere, as on a GPU, then
//! has little to send back. The code here is the definition, and serves those that have the row at hand.

use twofold_interface::EngineError;

use crate::kernels::{log_probability, maximum};

/// The most that [`Want::Top`] asks for.
pub const MOST_ALTERNATIVES: usize = 50;

pub enum Want {
    /// So many of the likeliest tokens, in that order, with their log-probabilities.
    Top(usize),
    /// Its tokens, in the vocabulary's order, with their logits. Or just the one that its draw would pick from those.
    Shortlist(Shortlist),
    LogProbability(u32),
    Row,
    /// No logits, but what this layer puts out, as an [`Answer::Row`]. It is not the last.
    State(usize),
}

pub enum Answer {
    Tokens(Vec<(u32, f32)>),
    LogProbability(f32),
    Row(Vec<f32>),
}

/// The tokens whose logits come within `margin` of the best, after the penalties.
pub struct Shortlist {
    /// Each token, and what is taken off its logit.
    pub lowered: Vec<(u32, f32)>,
    pub repeated: Vec<u32>,
    pub repetition_penalty: f32,
    pub margin: f32,
    #[cfg_attr(not(feature = "webgpu"), expect(dead_code, reason = "the sampler draws from a whole shortlist itself"))]
    pub draw: Draw,
}

/// How the sampler is going to pick from a shortlist.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "webgpu"), expect(dead_code, reason = "the sampler draws from a whole shortlist itself"))]
pub struct Draw {
    /// Zero takes the likeliest.
    pub temperature: f32,
    pub top_p: f32,
    /// From 0 to 1: how far along the shares of the tokens that top-p keeps, in the vocabulary's order.
    pub chance: f32,
}

pub fn checked(value: f32) -> Result<f32, EngineError> {
    let cause = "the model's output is not a number, so its file is probably corrupt";
    if value.is_finite() { Ok(value) } else { Err(EngineError::internal(cause)) }
}

impl Shortlist {
    pub fn of(&self, logits: &mut [f32]) -> Result<Vec<(u32, f32)>, EngineError> {
        self.lowered.iter().for_each(|&(token, penalty)| logits[token as usize] -= penalty);
        for &token in &self.repeated {
            let logit = &mut logits[token as usize];
            *logit = if *logit > 0.0 { *logit / self.repetition_penalty } else { *logit * self.repetition_penalty };
        }
        let floor = checked(maximum(logits))? - self.margin;
        Ok((0..).zip(logits.iter().copied()).filter(|&(_, logit)| logit >= floor).collect())
    }
}

impl Want {
    pub fn layer(&self) -> Option<usize> {
        if let Self::State(layer) = *self { Some(layer) } else { None }
    }

    /// For [`Want::State`], `logits` is that state.
    pub fn answer(&self, mut logits: Vec<f32>) -> Result<Answer, EngineError> {
        Ok(match self {
            Self::Top(count) => {
                let mut tokens: Vec<(u32, f32)> = (0..).zip(logits.iter().copied()).collect();
                let likeliest_first = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
                let last = (*count).min(tokens.len() - 1);
                tokens.select_nth_unstable_by(last, likeliest_first);
                tokens[..=last].sort_by(likeliest_first);
                let offset = checked(log_probability(&mut logits, tokens[0].0) - tokens[0].1)?;
                Answer::Tokens(tokens.into_iter().take(*count).map(|(token, logit)| (token, logit + offset)).collect())
            }
            Self::Shortlist(shortlist) => Answer::Tokens(shortlist.of(&mut logits)?),
            Self::LogProbability(token) => Answer::LogProbability(checked(log_probability(&mut logits, *token))?),
            Self::Row | Self::State(_) => Answer::Row(logits),
        })
    }
}
