//! Which of the catalogue's models suits this device.

use twofold_catalogue::{CATALOGUE, Model};

use super::pace::Pace;

/// Tokens a second at which two panes still keep ahead of a reader.
const LEAST_WRITING: f64 = 8.0;
/// Of the device's memory. The browser and the system need the rest.
const MEMORY_SHARE: f64 = 0.4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Device {
    /// In bytes, where the browser tells it.
    pub memory: Option<u64>,
    /// The size of a model that ran here, and its pace.
    pub timing: Option<(u64, Pace)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strain {
    Memory,
    Speed,
}

/// In bytes, with its helpers and four panes' cache.
pub fn memory_for(model: &Model) -> u64 {
    model.bytes + model.bytes / 4 + 200_000_000
}

impl Device {
    /// Tokens a second. Writing one reads every weight, so its time goes with a model's size.
    pub fn writing(&self, model: &Model) -> Option<f64> {
        self.timing.map(|(bytes, pace)| pace.writing * bytes as f64 / model.bytes as f64)
    }

    pub fn strain(&self, model: &Model) -> Option<Strain> {
        if self.memory.is_some_and(|memory| memory_for(model) as f64 > MEMORY_SHARE * memory as f64) {
            return Some(Strain::Memory);
        }
        self.writing(model).is_some_and(|writing| writing < LEAST_WRITING).then_some(Strain::Speed)
    }

    /// The largest that is no strain, or else the smallest. One above the usual needs both measures to be known.
    pub fn recommend<'a>(&self, models: &[&'a Model]) -> Option<&'a Model> {
        let is_known = self.memory.is_some() && self.timing.is_some();
        let suits =
            |model: &&Model| self.strain(model).is_none() && (is_known || model.bytes <= CATALOGUE.chat[0].bytes);
        let largest = models.iter().copied().filter(suits).max_by_key(|model| model.bytes);
        largest.or(models.iter().copied().min_by_key(|model| model.bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_model_that_memory_and_speed_allow_is_recommended() {
        let all: Vec<_> = CATALOGUE.chat.iter().chain(CATALOGUE.on_request()).collect();
        let recommended = |models: &[&Model], gibibytes: Option<u64>, writing: Option<f64>| {
            let timing = writing.map(|writing| (CATALOGUE.chat[0].bytes, Pace { reading: 100.0, writing }));
            let device = Device { memory: gibibytes.map(|gibibytes| gibibytes << 30), timing };
            device.recommend(models).unwrap().id.replace("smollm2-", "")
        };
        let cases = [
            (None, None, "360m"),
            (Some(8), None, "360m"),
            (None, Some(90.0), "360m"),
            (Some(8), Some(40.0), "1.7b"),
            (Some(8), Some(15.0), "360m"),
            (Some(2), Some(90.0), "360m"),
            (Some(1), None, "135m"),
            (Some(8), Some(5.0), "135m"),
            (Some(8), Some(0.5), "135m"),
        ];
        for (memory, writing, expected) in cases {
            assert_eq!(recommended(&all, memory, writing), expected, "{memory:?} GiB, {writing:?} a second");
        }
        assert_eq!(recommended(&all[..2], Some(8), Some(90.0)), "360m");
    }
}
