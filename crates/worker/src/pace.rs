//! Sizes each step to this device, since the worker hears of a Stop only between steps.

use twofold_engine::MOST_STEP_TOKENS;

const STEP_MILLISECONDS: f64 = 350.0;
const FIRST_BUDGET: usize = 8;
/// The kernels take tokens four at a time.
const TILE: usize = 4;

pub enum Pace {
    /// The tokens that a step may read.
    Budget(usize),
    Unhurried,
}

impl Default for Pace {
    fn default() -> Self {
        Self::Budget(FIRST_BUDGET)
    }
}

impl Pace {
    pub fn budget(&self) -> usize {
        match self {
            Self::Budget(tokens) => *tokens,
            Self::Unhurried => MOST_STEP_TOKENS,
        }
    }

    pub fn record(&mut self, tokens: usize, milliseconds: f64) {
        // A step that was both short and quick says little: most of its time went on fetching weights.
        if let Self::Budget(budget) = self
            && (tokens >= *budget || tokens > 0 && milliseconds > STEP_MILLISECONDS)
        {
            let fitting = (tokens as f64 * STEP_MILLISECONDS / milliseconds.max(1.0)) as usize;
            *budget = (fitting / TILE * TILE).clamp(TILE, MOST_STEP_TOKENS);
        }
    }
}
