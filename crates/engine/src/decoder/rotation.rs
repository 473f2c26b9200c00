//! How a file's rotary positions turn, with the three ways of stretching them to a longer context.

use std::f32::consts::TAU;

use twofold_interface::LoadError;

use super::Keys;
use crate::gguf::{Gguf, corrupt};
use crate::kernels::{Pairing, Rotation};

/// YaRN leaves alone the pairs that turn more often than the first within the original context, and slows those that
/// turn less often than the second in full.
const YARN_TURNS: [f32; 2] = [32.0, 1.0];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scaling {
    None,
    Linear { factor: f32 },
    Yarn { factor: f32, original_context: usize },
}

#[derive(Clone, Copy, Debug)]
pub struct RotationRule {
    pub pairing: Pairing,
    pairs: usize,
    base: f32,
    scaling: Scaling,
}

impl RotationRule {
    pub(super) fn read(keys: &Keys, pairing: Pairing, head_size: usize) -> Result<Self, LoadError> {
        if keys.size_or("rope.dimension_count", head_size)? != head_size {
            return Err(LoadError::Unsupported("it rotates only part of each attention head".into()));
        }
        let factor = keys.positive("rope.scaling.factor").or(keys.positive("rope.scale_linear"));
        let scaling = match (keys.text("rope.scaling.type"), factor) {
            (Some("none"), _) | (None | Some("linear"), None | Some(1.0)) => Scaling::None,
            (None | Some("linear"), Some(factor)) => Scaling::Linear { factor },
            (Some("yarn"), Some(factor)) => {
                let context = keys.size("context_length", usize::MAX)?;
                Scaling::Yarn {
                    factor,
                    original_context: keys.integer("rope.scaling.original_context_length").unwrap_or(context),
                }
            }
            (Some("yarn"), None) => {
                return Err(LoadError::Unsupported("it scales its rotary positions by no factor".into()));
            }
            (Some(other), _) => {
                return Err(LoadError::Unsupported(format!("it scales its rotary positions by “{other}”")));
            }
        };
        Ok(Self { pairing, pairs: head_size / 2, base: keys.positive("rope.freq_base").unwrap_or(10_000.0), scaling })
    }

    /// For the layers that see only a window.
    pub(super) fn within_window(self, keys: &Keys) -> Self {
        Self { base: keys.positive("rope.freq_base_swa").unwrap_or(10_000.0), scaling: Scaling::None, ..self }
    }

    pub fn is_scaled(&self) -> bool {
        self.scaling != Scaling::None
    }

    pub fn tabulate(&self, file: &mut Gguf) -> Result<Rotation, LoadError> {
        let Self { pairing, pairs, base, scaling } = *self;
        // Llama 3 slows its low frequencies by these.
        let divisors =
            if file.has("rope_freqs.weight") { file.vector("rope_freqs.weight", pairs)? } else { vec![1.0; pairs] };
        let slowing = |pair: usize| match scaling {
            Scaling::None => 1.0,
            Scaling::Linear { factor } => 1.0 / factor,
            Scaling::Yarn { factor, original_context } => {
                let [first, last] =
                    YARN_TURNS.map(|turns| pairs as f32 * (original_context as f32 / (turns * TAU)).log(base));
                let (first, last) = (first.floor().max(0.0), last.ceil().min((2 * pairs - 1) as f32));
                let share = ((pair as f32 - first) / (last - first).max(0.001)).clamp(0.0, 1.0);
                1.0 - share + share / factor
            }
        };
        let frequency = |pair: usize| base.powf(-(pair as f32) / pairs as f32) / divisors[pair] * slowing(pair);
        let frequencies: Vec<_> = (0..pairs).map(frequency).collect();
        if !frequencies.iter().all(|frequency| frequency.is_finite()) {
            return Err(corrupt("its rotary frequencies are not numbers"));
        }
        let gain = if let Scaling::Yarn { factor, .. } = scaling { 1.0 + 0.1 * factor.max(1.0).ln() } else { 1.0 };
        Ok(Rotation { pairing, frequencies, gain })
    }
}
