//! An encoder with what was trained on top of it: an adapter, and heads for the passage and for its tokens.

use std::rc::Rc;

use candle_core::Module;
use candle_core::quantized::gguf_file::Value;
use candle_nn::Linear;
use twofold_interface::{EngineError, Judgement, LoadError, Mark, Passage};

use super::encoder::{ARCHITECTURE, Encoder};
use super::pieces::Tokens;
use crate::adapter::Adapter;
use crate::gguf::Gguf;

/// In a judge's file: the `general.name` of the encoder that it was trained on.
pub const ENCODER_KEY: &str = "judge.encoder";
const LABELS_KEY: &str = "judge.labels";

pub struct Judge {
    pub encoder: Rc<Encoder>,
    adapter: Option<Adapter>,
    /// With its labels.
    head: Option<(Linear, Vec<String>)>,
    marker: Option<Linear>,
    gives_vectors: bool,
}

impl Judge {
    /// An encoder as its makers trained it.
    pub fn of_encoder(file: &mut Gguf) -> Result<Self, LoadError> {
        let encoder = Rc::new(Encoder::load(file)?);
        Ok(Self { gives_vectors: encoder.is_sentence_encoder(), ..Self::with_heads(file, encoder)? })
    }

    pub fn on(encoder: Rc<Encoder>, file: &mut Gguf) -> Result<Self, LoadError> {
        let adapter = Some(Adapter::load(file, ARCHITECTURE, &encoder.stacks())?);
        let gives_vectors = matches!(file.value("judge.gives_vectors"), Some(Value::Bool(true)));
        Ok(Self { adapter, gives_vectors, ..Self::with_heads(file, encoder)? })
    }

    fn with_heads(file: &mut Gguf, encoder: Rc<Encoder>) -> Result<Self, LoadError> {
        let linear = |file: &mut Gguf, name: &str, rows: usize| {
            let weights = file.tensor(&format!("{name}.weight"), &[rows, encoder.width])?;
            Ok::<_, LoadError>(Linear::new(weights, Some(file.tensor(&format!("{name}.bias"), &[rows])?)))
        };
        let head = if file.has("head.weight") {
            let labels: Vec<_> = file.list(LABELS_KEY, |label| label.to_string().cloned())?;
            Some((linear(file, "head", labels.len())?, labels))
        } else {
            None
        };
        let marker = file.has("marker.weight").then(|| linear(file, "marker", 2)).transpose()?;
        Ok(Self { encoder, adapter: None, head, marker, gives_vectors: false })
    }

    /// With the time that it took, in tokens of all-MiniLM-L6-v2.
    pub fn read(&self, passage: &Passage) -> Result<(Judgement, usize), EngineError> {
        let tokens = self.encoder.pieces.encode(passage)?;
        Ok((self.judge(&tokens).map_err(EngineError::internal)?, tokens.ids.len() * self.encoder.cost()))
    }

    fn judge(&self, tokens: &Tokens) -> candle_core::Result<Judgement> {
        let hidden = self.encoder.forward(tokens, self.adapter.as_ref())?;
        let (pooled, mut judgement) = (self.encoder.pool(&hidden, self.adapter.as_ref())?, Judgement::default());
        if let Some((head, labels)) = &self.head {
            judgement.scores = labels.iter().cloned().zip(head.forward(&pooled)?.squeeze(0)?.to_vec1()?).collect();
        }
        if let Some(marker) = &self.marker {
            let mark = |(place, logits): (_, Vec<f32>)| Mark { place, is_inside: logits[0], is_first: logits[1] };
            let logits = marker.forward(&hidden)?.to_vec2()?.into_iter().skip(1);
            judgement.marks = tokens.places.iter().cloned().zip(logits).map(mark).collect();
        }
        if self.gives_vectors {
            judgement.vector = pooled.broadcast_div(&pooled.sqr()?.sum_all()?.sqrt()?)?.squeeze(0)?.to_vec1()?;
        }
        Ok(judgement)
    }
}
