//! Makes it ever less likely that a reply goes on copying a given text. The curve is that of the DRY sampler.

/// A shorter run is ordinary language.
const SHORTEST_RUN: usize = 2;
/// By then, the token is as good as ruled out.
const LONGEST_RUN: usize = 12;
const PENALTY: f32 = 0.8;
const GROWTH: f32 = 1.75;

/// The tokens of each text.
#[derive(Default)]
pub struct Echoes(pub Vec<Vec<u32>>);

impl Echoes {
    /// Each token that would lengthen a run which the end of `reply` shares with a text, and what its longest costs it.
    pub fn penalties(&self, reply: &[u32]) -> Vec<(u32, f32)> {
        let mut runs = std::collections::BTreeMap::<u32, usize>::new();
        for (before, &next) in
            self.0.iter().flat_map(|text| text.iter().enumerate().map(|(place, next)| (&text[..place], next)))
        {
            let run = before.iter().rev().zip(reply.iter().rev()).take(LONGEST_RUN).take_while(|(a, b)| a == b).count();
            if run >= SHORTEST_RUN {
                runs.entry(next).and_modify(|longest| *longest = run.max(*longest)).or_insert(run);
            }
        }
        runs.into_iter().map(|(token, run)| (token, PENALTY * GROWTH.powi((run - SHORTEST_RUN) as i32))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_go_on_copying_is_lowered_and_more_the_longer_the_copy() {
        let lowered = |reply: &[u32]| {
            let mut logits = [0.0; 6];
            let echoes = Echoes(vec![vec![0, 1, 2, 3], vec![1, 2, 3], vec![1, 2, 4]]);
            echoes.penalties(reply).into_iter().for_each(|(token, penalty)| logits[token as usize] -= penalty);
            logits
        };
        assert_eq!(lowered(&[5, 2]), [0.0; 6]);
        assert_eq!(lowered(&[5, 1, 2]), [0.0, 0.0, 0.0, -PENALTY, -PENALTY, 0.0]);
        assert_eq!(lowered(&[0, 1, 2]), [0.0, 0.0, 0.0, -PENALTY * GROWTH, -PENALTY, 0.0]);
    }
}
