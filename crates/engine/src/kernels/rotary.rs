//! Rotary positions: each pair of a head's dimensions turns by an angle that grows with the position.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    Neighbours,
    /// Each dimension of the first half, with the same one of the second.
    Halves,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rotation {
    pub pairing: Pairing,
    /// Radians for each position, for each pair.
    pub frequencies: Vec<f32>,
    /// Lengthens both queries and keys.
    pub gain: f32,
}

impl Rotation {
    /// Each pair's sine and cosine, times the gain.
    pub fn turns(&self, position: usize) -> impl Iterator<Item = (f32, f32)> {
        let turns = self.frequencies.iter().map(move |frequency| (position as f32 * frequency).sin_cos());
        turns.map(|(sine, cosine)| (sine * self.gain, cosine * self.gain))
    }
}

/// The turns of a batch's tokens.
pub struct Rotary {
    pairing: Pairing,
    /// `[token][pair]`, as is `cosines`.
    sines: Vec<f32>,
    cosines: Vec<f32>,
}

impl Rotary {
    pub fn new(rotation: &Rotation, positions: impl Iterator<Item = usize>) -> Self {
        let (sines, cosines) = positions.flat_map(|position| rotation.turns(position)).unzip();
        Self { pairing: rotation.pairing, sines, cosines }
    }

    pub(super) fn rotate(&self, token: usize, head: &mut [f32]) {
        let pairs = head.len() / 2;
        let turns = self.sines[token * pairs..].iter().zip(&self.cosines[token * pairs..]);
        let turn = |((x, y), (sine, cosine)): ((&mut f32, &mut f32), (&f32, &f32))| {
            (*x, *y) = (*x * cosine - *y * sine, *x * sine + *y * cosine);
        };
        match self.pairing {
            Pairing::Neighbours => head.as_chunks_mut().0.iter_mut().map(|[x, y]| (x, y)).zip(turns).for_each(turn),
            Pairing::Halves => {
                let (first, second) = head.split_at_mut(pairs);
                first.iter_mut().zip(second).zip(turns).for_each(turn);
            }
        }
    }
}
