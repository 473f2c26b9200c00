//! A decoder as data, which each back end interprets. It is read from a file's metadata, and checked against its tensors.
//!
//! Biases are not listed here: any matrix has one if the file does.

mod rotation;
mod tensors;

use twofold_interface::LoadError;

use crate::gguf::{Gguf, corrupt};
use crate::kernels::{Activation, Heads, Pairing};
use rotation::RotationRule;
pub use tensors::{EMBEDDINGS, Norms, OUTPUT};

/// What a file leaves to its architecture's name.
struct Family {
    architecture: &'static str,
    pairing: Pairing,
    activation: Activation,
    has_head_norms: bool,
    has_branch_norms: bool,
    /// By the square root of the width.
    scales_embeddings: bool,
    /// Of so many layers, all but the last see only a window.
    window_period: Option<usize>,
    /// Of so many layers, the last has no rotary positions.
    unrotated_period: Option<usize>,
}

const LLAMA: Family = Family {
    architecture: "llama",
    pairing: Pairing::Neighbours,
    activation: Activation::Silu,
    has_head_norms: false,
    has_branch_norms: false,
    scales_embeddings: false,
    window_period: None,
    unrotated_period: None,
};

const FAMILIES: [Family; 5] = [
    LLAMA,
    Family { architecture: "qwen2", pairing: Pairing::Halves, ..LLAMA },
    Family { architecture: "qwen3", pairing: Pairing::Halves, has_head_norms: true, ..LLAMA },
    Family { architecture: "smollm3", unrotated_period: Some(4), ..LLAMA },
    Family {
        architecture: "gemma3",
        pairing: Pairing::Halves,
        activation: Activation::Gelu,
        has_head_norms: true,
        has_branch_norms: true,
        scales_embeddings: true,
        window_period: Some(6),
        ..LLAMA
    },
];

/// Gemma 3 27B, alone in its family, scales scores by the width for each head.
const LARGEST_GEMMA: (&str, usize) = ("gemma3", 62);

/// What a layer's attention sees of positions.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// An index into [`Decoder::rotations`].
    pub rotation: Option<usize>,
    /// How many of the latest tokens.
    pub window: usize,
}

#[derive(Clone, Debug)]
pub struct Decoder {
    pub architecture: &'static str,
    pub vocabulary: usize,
    pub context: usize,
    pub width: usize,
    pub feed_forward: usize,
    pub heads: Heads,
    pub layers: Vec<Reach>,
    pub rotations: Vec<RotationRule>,
    pub activation: Activation,
    pub epsilon: f32,
    /// On each head of the queries and keys, before it turns.
    pub has_head_norms: bool,
    /// On what attention and the feed-forward part add to the hidden state.
    pub has_branch_norms: bool,
    pub embedding_scale: f64,
    /// Scores are divided by its square root.
    pub score_size: usize,
    /// Logits approach this, along tanh.
    pub logit_cap: Option<f64>,
}

/// The metadata under an architecture's name.
struct Keys<'a, 'b>(&'a Gguf<'b>, &'static str);

impl Keys<'_, '_> {
    fn key(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.1)
    }

    fn text(&self, suffix: &str) -> Option<&str> {
        self.0.text(&self.key(suffix))
    }

    /// Zero stands for none, as in llama.cpp.
    fn integer(&self, suffix: &str) -> Option<usize> {
        self.0.integer(&self.key(suffix)).filter(|&integer| integer > 0)
    }

    fn positive(&self, suffix: &str) -> Option<f32> {
        self.0.float(&self.key(suffix)).filter(|&float| float > 0.0)
    }

    fn size(&self, suffix: &str, most: usize) -> Result<usize, LoadError> {
        self.0.size(&self.key(suffix), most)
    }

    fn size_or(&self, suffix: &str, usual: usize) -> Result<usize, LoadError> {
        if self.0.value(&self.key(suffix)).is_some() { self.size(suffix, 1024) } else { Ok(usual) }
    }

    fn heads(&self, width: usize) -> Result<Heads, LoadError> {
        let query = self.size("attention.head_count", 1024)?;
        let key_value = self.size_or("attention.head_count_kv", query)?;
        let size = self.size_or("attention.key_length", width / query)?;
        if !query.is_multiple_of(key_value) || size == 0 || size % 2 == 1 {
            return Err(corrupt("its attention heads do not add up"));
        }
        Ok(Heads { query, key_value, size })
    }
}

impl Decoder {
    pub fn read(file: &Gguf) -> Result<Self, LoadError> {
        let refuse = |cause: &str| Err(LoadError::Unsupported(cause.into()));
        let name = file.text("general.architecture").ok_or_else(|| corrupt("it names no architecture"))?;
        if name == crate::control::ARCHITECTURE || file.text("general.type") == Some("adapter") {
            return refuse("it is a control vector or an adapter. Give it to a character in the studio");
        }
        let Some(family) = FAMILIES.iter().find(|family| family.architecture == name) else {
            return refuse(&format!("its architecture is “{name}”, not Llama, Qwen2, Qwen3, Gemma 3 or SmolLM3"));
        };
        let keys = Keys(file, family.architecture);
        if file.integer("split.count").is_some_and(|count| count > 1) {
            return refuse("it is one part of a split model. Join the parts with llama-gguf-split");
        }
        if keys.integer("expert_count").is_some_and(|count| count > 1) {
            return refuse("it is a mixture of experts");
        }

        let (width, layers) = (keys.size("embedding_length", 1 << 15)?, keys.size("block_count", 1024)?);
        let heads = keys.heads(width)?;
        let rotation = RotationRule::read(&keys, family.pairing, heads.size)?;
        let period = family.window_period.map(|usual| keys.size_or("attention.sliding_window_pattern", usual));
        let windows = period.transpose()?.zip(keys.integer("attention.sliding_window"));
        let reach = |number: usize| match windows {
            Some((period, window)) if !number.is_multiple_of(period) => Reach { rotation: Some(1), window },
            _ => {
                let is_rotated = family.unrotated_period.is_none_or(|period| !number.is_multiple_of(period));
                Reach { rotation: is_rotated.then_some(0), window: usize::MAX }
            }
        };
        let decoder = Self {
            architecture: family.architecture,
            vocabulary: file.rows(EMBEDDINGS)?,
            context: keys.size("context_length", usize::MAX)?,
            width,
            feed_forward: keys.size("feed_forward_length", 1 << 18)?,
            heads,
            layers: (1..=layers).map(reach).collect(),
            rotations: [rotation].into_iter().chain(windows.map(|_| rotation.within_window(&keys))).collect(),
            activation: family.activation,
            epsilon: keys.positive("attention.layer_norm_rms_epsilon").unwrap_or(1e-5),
            has_head_norms: family.has_head_norms,
            has_branch_norms: family.has_branch_norms,
            embedding_scale: if family.scales_embeddings { (width as f64).sqrt() } else { 1.0 },
            score_size: if (name, layers) == LARGEST_GEMMA { width / heads.query } else { heads.size },
            logit_cap: keys.positive("final_logit_softcapping").map(f64::from),
        };
        decoder.check_tensors(file)?;
        Ok(decoder)
    }
}
