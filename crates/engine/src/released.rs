//! The paths under which earlier releases offered what has moved to other crates.

/// Now `twofold_weights::convert`.
pub mod convert {
    use std::io::{Seek, Write};

    pub use twofold_weights::convert::Checkpoint;

    /// Quantizes a model from the Hugging Face hub into a Q8_0 GGUF file.
    pub fn write_gguf(
        name: &str,
        checkpoint: &Checkpoint,
        output: &mut (impl Write + Seek),
    ) -> candle_core::Result<()> {
        twofold_weights::convert::write_gguf(name, checkpoint, output)
            .map_err(|error| candle_core::Error::Msg(format!("{error:#}")))
    }
}
