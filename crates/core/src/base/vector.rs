//! A text's embedding, rounded to a byte for each dimension so that it is cheap to store.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

const LANES: usize = 16;

/// Of unit length. It is stored as two hexadecimal digits for each dimension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Vector(Arc<[f32]>);

fn rounded(values: &[f32]) -> Vec<u8> {
    let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    values.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        Self::from_bytes(&rounded(values))
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let values = bytes.iter().map(|byte| f32::from(byte.cast_signed()));
        let length = values.clone().map(|value| value * value).sum::<f32>().sqrt().max(1.0);
        Self(values.map(|value| value / length).collect())
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        // Separate sums let the compiler use SIMD. Embeddings are a multiple of 16 long.
        let mut sums = [0.0; LANES];
        for (a, b) in self.0.as_chunks::<LANES>().0.iter().zip(other.0.as_chunks::<LANES>().0) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        sums.iter().sum()
    }
}

impl From<Vector> for String {
    fn from(vector: Vector) -> Self {
        hex::encode(rounded(&vector.0))
    }
}

impl TryFrom<String> for Vector {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self::from_bytes(&hex::decode(text)?))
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
