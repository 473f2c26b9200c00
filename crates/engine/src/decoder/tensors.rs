//! The tensors that a decoder consists of, by their names in a file.

use twofold_interface::LoadError;

use super::Decoder;
use crate::adapter::Stack;
use crate::gguf::{Gguf, corrupt};
use crate::kernels::RmsNorm;

pub const EMBEDDINGS: &str = "token_embd.weight";
/// Absent where the model ties it to the embeddings.
pub const OUTPUT: &str = "output.weight";

/// Those of one layer.
pub struct Norms {
    pub attention: RmsNorm,
    /// For the queries, and for the keys.
    pub heads: Option<[RmsNorm; 2]>,
    pub feed_forward: RmsNorm,
    /// For what attention adds, and what the feed-forward part does.
    pub branches: Option<[RmsNorm; 2]>,
}

fn name(layer: usize, part: &str) -> String {
    format!("blk.{layer}.{part}.weight")
}

impl Decoder {
    /// In the order of their use: queries, keys and values; attention's output; gate and up; down.
    pub fn stacks(&self, layer: usize) -> [Stack; 4] {
        let Self { width, feed_forward, heads, .. } = *self;
        let (queries, keys) = (heads.query * heads.size, heads.key_value * heads.size);
        let stack = |parts: &[(&str, usize)], columns| Stack {
            parts: parts.iter().map(|&(part, rows)| (name(layer, part), rows)).collect(),
            columns,
        };
        [
            stack(&[("attn_q", queries), ("attn_k", keys), ("attn_v", keys)], width),
            stack(&[("attn_output", width)], queries),
            stack(&[("ffn_gate", feed_forward), ("ffn_up", feed_forward)], width),
            stack(&[("ffn_down", width)], feed_forward),
        ]
    }

    /// All that an adapter may change, layer by layer.
    pub fn all_stacks(&self) -> Vec<Stack> {
        (0..self.layers.len()).flat_map(|layer| self.stacks(layer)).collect()
    }

    /// It is often the order of their names. A browser reads a file in large blocks, so loading follows it.
    pub fn layers_as_stored(&self, file: &Gguf) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.layers.len());
        order.sort_by_key(|&layer| file.tensors.get(&name(layer, "attn_q")).map(|stored| stored.start));
        order
    }

    fn norm(&self, file: &mut Gguf, name: &str, length: usize) -> Result<RmsNorm, LoadError> {
        Ok(RmsNorm { gains: file.vector(name, length)?, epsilon: self.epsilon })
    }

    pub fn output_norm(&self, file: &mut Gguf) -> Result<RmsNorm, LoadError> {
        self.norm(file, "output_norm.weight", self.width)
    }

    pub fn norms(&self, file: &mut Gguf, layer: usize) -> Result<Norms, LoadError> {
        let mut pair = |[first, second]: [&str; 2], length| -> Result<_, LoadError> {
            Ok([self.norm(file, &name(layer, first), length)?, self.norm(file, &name(layer, second), length)?])
        };
        let [attention, feed_forward] = pair(["attn_norm", "ffn_norm"], self.width)?;
        let heads = self.has_head_norms.then(|| pair(["attn_q_norm", "attn_k_norm"], self.heads.size)).transpose()?;
        let branches = self.has_branch_norms.then(|| pair(["post_attention_norm", "post_ffw_norm"], self.width));
        Ok(Norms { attention, heads, feed_forward, branches: branches.transpose()? })
    }

    /// The stock models take their tensors on trust, and some of their kernels panic on a misfit.
    pub(super) fn check_tensors(&self, file: &Gguf) -> Result<(), LoadError> {
        let Self { width, vocabulary, .. } = *self;
        if file.list("tokenizer.ggml.tokens", |_| Ok(())).is_ok_and(|tokens| tokens.len() > vocabulary) {
            return Err(corrupt("it has more tokens than embeddings"));
        }
        file.info(EMBEDDINGS, &[vocabulary, width])?;
        if file.has(OUTPUT) {
            file.info(OUTPUT, &[vocabulary, width])?;
        }
        for layer in 0..self.layers.len() {
            for norm in ["attn_norm", "ffn_norm"] {
                file.info(&name(layer, norm), &[width])?;
            }
            for Stack { parts, columns } in self.stacks(layer) {
                parts.iter().try_for_each(|(name, rows)| file.info(name, &[*rows, columns]).map(drop))?;
            }
        }
        Ok(())
    }
}
