//! A few layers and tokens of a model, as a model of their own. A trial of the whole would hold it in memory twice.

use std::collections::{HashMap, HashSet};

use crate::decoder::{Decoder, EMBEDDINGS, OUTPUT};
use crate::gguf::Stored;

const VOCABULARY: usize = 1024;

pub struct Sample {
    pub decoder: Decoder,
    /// To stand in for the file's own table.
    pub tensors: HashMap<String, Stored>,
}

pub fn layer_weights(decoder: &Decoder) -> usize {
    decoder.stacks(0).iter().flat_map(|stack| stack.parts.iter().map(|(_, rows)| rows * stack.columns)).sum()
}

impl Sample {
    /// It has the first layer of each kind, so that no kernel goes unchecked, and then more up to about `weights`.
    pub fn new(whole: &Decoder, tensors: &HashMap<String, Stored>, weights: usize) -> Self {
        let kind = |layer: usize| {
            let parts = whole.stacks(layer).into_iter().flat_map(|stack| stack.parts);
            (whole.layers[layer].rotation, Vec::from_iter(parts.map(|(name, _)| tensors[&name].kind.precision())))
        };
        let mut kinds = HashSet::new();
        let (mut layers, others): (Vec<_>, Vec<_>) =
            (0..whole.layers.len()).partition(|&layer| kinds.insert(kind(layer)));
        layers.extend(others.into_iter().take((weights / layer_weights(whole)).saturating_sub(layers.len())));
        layers.sort_unstable();

        let decoder = Decoder {
            layers: layers.iter().map(|&layer| whole.layers[layer]).collect(),
            vocabulary: whole.vocabulary.min(VOCABULARY),
            ..whole.clone()
        };
        let sampled = |(name, stored): (&String, &Stored)| {
            let mut stored = stored.clone();
            if [EMBEDDINGS, OUTPUT, "output.bias"].contains(&name.as_str()) {
                stored.shape[0] = stored.shape[0].min(VOCABULARY);
            }
            let Some((layer, part)) = name.strip_prefix("blk.").and_then(|rest| rest.split_once('.')) else {
                return Some((name.clone(), stored));
            };
            Some((format!("blk.{}.{part}", layers.iter().position(|kept| kept.to_string() == layer)?), stored))
        };
        Self { tensors: tensors.iter().filter_map(sampled).collect(), decoder }
    }
}
