//! Sizes each step to this device, since the worker hears of a Stop only between steps.

use twofold_engine::MOST_STEP_TOKENS;

/// A step takes the first, unless fetching the weights would then be much of it.
const STEP_MILLISECONDS: [f64; 2] = [350.0, 1000.0];
/// How many times as long as that fetching a step should be. The quickest step yet stands for it.
const FETCHES: f64 = 8.0;
const FIRST_BUDGET: usize = 8;
/// The kernels take tokens up to four at a time.
const TILE: usize = 4;

pub enum Pace {
    Budget { tokens: usize, quickest_milliseconds: f64 },
    Unhurried,
}

impl Default for Pace {
    fn default() -> Self {
        Self::Budget { tokens: FIRST_BUDGET, quickest_milliseconds: f64::INFINITY }
    }
}

impl Pace {
    /// The tokens that a step may read.
    pub fn budget(&self) -> usize {
        match self {
            Self::Budget { tokens, .. } => *tokens,
            Self::Unhurried => MOST_STEP_TOKENS,
        }
    }

    pub fn record(&mut self, read: usize, milliseconds: f64) {
        let (Self::Budget { tokens, quickest_milliseconds }, 1..) = (self, read) else { return };
        *quickest_milliseconds = quickest_milliseconds.min(milliseconds);
        let wanted = (FETCHES * *quickest_milliseconds).clamp(STEP_MILLISECONDS[0], STEP_MILLISECONDS[1]);
        // A step that was both short and quick says little: most of its time went on fetching weights.
        if read >= *tokens || milliseconds > wanted {
            let fitting = (read as f64 * wanted / milliseconds.max(1.0)) as usize;
            *tokens = (fitting / TILE * TILE).clamp(TILE, MOST_STEP_TOKENS);
        }
    }
}
