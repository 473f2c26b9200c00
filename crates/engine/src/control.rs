//! Control vectors in llama.cpp's GGUF format: directions that are added to what the layers put out.

use std::collections::BTreeMap;
use std::rc::Rc;

use twofold_interface::{EngineError, LoadError};

use crate::decoder::Decoder;
use crate::gguf::{Gguf, corrupt};

pub const ARCHITECTURE: &str = "controlvector";
/// Twofold's own: the dot products of the one direction with the mean activations at its two ends.
const ENDS: [&str; 2] = ["twofold.ends.from", "twofold.ends.to"];
const MOST_VECTORS: usize = 32;
const MOST_STRENGTH: f32 = 100.0;

/// By the layer, which counts from 0.
type ByLayer = BTreeMap<usize, Vec<f32>>;

pub struct ControlVector {
    directions: ByLayer,
    ends: Option<[f32; 2]>,
}

impl ControlVector {
    pub fn load(file: &mut Gguf, decoder: &Decoder) -> Result<Self, LoadError> {
        let Decoder { architecture, width, .. } = *decoder;
        let misfit = |cause: String| Err(LoadError::Unsupported(format!("it was made for another model: {cause}")));
        if let Some(hint) = file.text("controlvector.model_hint").filter(|&hint| hint != architecture) {
            return misfit(format!("one of the kind {hint:.40}, and this is a {architecture}"));
        }
        let (mut directions, layers) = (ByLayer::new(), decoder.layers.len());
        for (name, shape) in
            BTreeMap::from_iter(file.tensors.iter().map(|(name, own)| (name.clone(), own.shape.clone())))
        {
            let layer = name.strip_prefix("direction.").and_then(|layer| layer.parse().ok()).filter(|&layer| layer > 0);
            match (layer, shape.as_slice()) {
                (Some(_), &[found]) if found != width => {
                    return misfit(format!("its directions have {found} numbers, and this model's layers {width}"));
                }
                (Some(layer), [_]) if layer > layers => {
                    return misfit(format!("it steers layer {layer}, and this model has {layers}"));
                }
                // llama.cpp reads one for the layer after the last too, and never adds it.
                (Some(layer), [_]) if layer == layers => {}
                (Some(layer), [_]) => drop(directions.insert(layer, file.vector(&name, width)?)),
                _ => return Err(corrupt(format!("{name} is no direction of a control vector"))),
            }
        }
        if directions.is_empty() {
            return Err(corrupt("it has no direction"));
        }
        let ends = file.float(ENDS[0]).zip(file.float(ENDS[1])).filter(|(from, to)| (to - from).is_normal());
        Ok(Self { ends: ends.filter(|_| directions.len() == 1).map(Into::into), directions })
    }

    /// The layer to read, and what turns its mean into a place between the ends.
    pub fn gauge(&self) -> Option<(usize, impl Fn(Vec<f32>) -> f32 + use<>)> {
        let ((&layer, direction), [from, to]) = self.directions.first_key_value().zip(self.ends)?;
        let direction = direction.clone();
        let place = move |mean: Vec<f32>| mean.iter().zip(&direction).map(|(a, b)| a * b).sum::<f32>();
        Some((layer, move |mean| (place(mean) - from) / (to - from)))
    }
}

/// The sum of a request's control vectors, each times its strength.
#[derive(Default, PartialEq)]
pub struct Directions(pub ByLayer);

impl Directions {
    /// Nothing, if every strength is zero. Such a request is then the plain one, bit for bit and in the cache.
    pub fn mix(vectors: &[(&ControlVector, f32)]) -> Result<Option<Rc<Self>>, EngineError> {
        if vectors.len() > MOST_VECTORS || !vectors.iter().all(|(_, strength)| strength.abs() <= MOST_STRENGTH) {
            let limits = format!("a request can have {MOST_VECTORS} vectors, of strengths up to {MOST_STRENGTH}");
            return Err(EngineError::internal(limits));
        }
        let mut sums = ByLayer::new();
        for (vector, strength) in vectors.iter().filter(|(_, strength)| *strength != 0.0) {
            for (&layer, direction) in &vector.directions {
                let sum = sums.entry(layer).or_insert_with(|| vec![0.0; direction.len()]);
                sum.iter_mut().zip(direction).for_each(|(sum, value)| *sum += strength * value);
            }
        }
        Ok((!sums.is_empty()).then(|| Rc::new(Self(sums))))
    }

    pub fn after(&self, layer: usize) -> Option<&[f32]> {
        self.0.get(&layer).map(Vec::as_slice)
    }
}
