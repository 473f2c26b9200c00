//! A text's embedding, rounded to a byte for each dimension so that it is cheap to store.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

const LANES: usize = 16;

/// The model that made a vector. Only vectors of one model can be compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Embedder {
    #[default]
    #[serde(rename = "all-minilm-l6-v2")]
    English,
    #[serde(rename = "multilingual-minilm-l12-v2")]
    Multilingual,
}

/// Of unit length. It is stored as two hexadecimal digits for each dimension, and its record names the embedder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Vector {
    embedder: Embedder,
    values: Arc<[f32]>,
}

fn rounded(values: &[f32]) -> Vec<u8> {
    let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    values.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

/// Of two unit vectors, as an engine gives them.
pub(crate) fn similarity(first: &[f32], second: &[f32]) -> f64 {
    first.iter().zip(second).map(|(a, b)| f64::from(a * b)).sum()
}

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        Self::of(Embedder::default(), values)
    }

    pub fn of(embedder: Embedder, values: &[f32]) -> Self {
        Self::from_bytes(embedder, &rounded(values))
    }

    fn from_bytes(embedder: Embedder, bytes: &[u8]) -> Self {
        let values = bytes.iter().map(|byte| f32::from(byte.cast_signed()));
        let length = values.clone().map(|value| value * value).sum::<f32>().sqrt().max(1.0);
        Self { embedder, values: values.map(|value| value / length).collect() }
    }

    pub(crate) fn made_by(self, embedder: Embedder) -> Self {
        Self { embedder, ..self }
    }

    pub fn embedder(&self) -> Embedder {
        self.embedder
    }

    /// Takes from a vector all that `crowd` has in common, which leaves what sets it apart.
    pub(crate) fn apart_from(crowd: &[Self]) -> impl Fn(&Self) -> Self + use<> {
        let mut mean = vec![0.0; crowd.first().map_or(0, |first| first.values.len())];
        for member in crowd {
            mean.iter_mut().zip(&*member.values).for_each(|(mean, value)| *mean += value / crowd.len() as f32);
        }
        move |Self { embedder, values }| {
            Self::of(*embedder, &values.iter().zip(&mean).map(|(value, mean)| value - mean).collect::<Vec<_>>())
        }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        // Separate sums let the compiler use SIMD. Embeddings are a multiple of 16 long.
        let mut sums = [0.0; LANES];
        for (a, b) in self.values.as_chunks::<LANES>().0.iter().zip(other.values.as_chunks::<LANES>().0) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        sums.iter().sum()
    }
}

impl From<Vector> for String {
    fn from(vector: Vector) -> Self {
        hex::encode(rounded(&vector.values))
    }
}

impl TryFrom<String> for Vector {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self::from_bytes(Embedder::default(), &hex::decode(text)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_vector_reads_back_the_same_and_keeps_its_angles() {
        let wave = |phase: f32| Vector::new(&(0..384).map(|index| (index as f32 + phase).sin()).collect::<Vec<_>>());
        assert_eq!(Vector::try_from(String::from(wave(0.0))), Ok(wave(0.0)));
        assert!((wave(0.0).cosine(&wave(1.0)) - 1f32.cos()).abs() < 0.005);
    }
}
