//! LoRA adapters in llama.cpp's GGUF format, and the matrices that they change.

use std::collections::HashMap;
use std::rc::Rc;

use candle_core::Tensor;
use candle_core::quantized::gguf_file::Value;
use twofold_interface::LoadError;

use crate::gguf::{Gguf, corrupt};
use crate::kernels::{Amended, LowRank, Matrix};

const MOST_RANK: usize = 256;
const INVOCATION: &str = "adapter.alora.invocation_tokens";

/// Named matrices with the same input, stacked into one.
pub struct Projection {
    matrix: Matrix,
    bias: Vec<f32>,
    /// Each one's name and number of rows.
    parts: Vec<(String, usize)>,
    columns: usize,
}

impl Projection {
    /// Each part is the name of a `.weight` tensor and its rows. One with a `.bias` beside it gets that too.
    pub fn load(file: &mut Gguf, parts: &[(&str, usize)], columns: usize) -> Result<Self, LoadError> {
        let (matrix, mut bias, mut end) = (file.matrix(parts, columns)?, Vec::new(), 0);
        for &(name, rows) in parts {
            let name = format!("{}bias", name.trim_end_matches("weight"));
            if file.has(&name) {
                bias.resize(end, 0.0);
                bias.extend(file.vector(&name, rows)?);
            }
            end += rows;
        }
        Ok(Self { matrix, bias, parts: parts.iter().map(|&(name, rows)| (name.into(), rows)).collect(), columns })
    }

    /// Of the tensors `name.weight` and `name.bias`.
    pub fn with_bias(file: &mut Gguf, name: &str, rows: usize, columns: usize) -> Result<Self, LoadError> {
        file.info(&format!("{name}.bias"), &[rows])?;
        Self::load(file, &[(&format!("{name}.weight"), rows)], columns)
    }

    /// `[tokens, columns]` to `[tokens, rows]`, each token under its own adapter.
    pub fn apply(&self, input: &Tensor, adapters: &[Option<&Adapter>]) -> candle_core::Result<Tensor> {
        let changes: Vec<_> =
            adapters.iter().map(|adapter| adapter.map(|adapter| self.changes(adapter)).unwrap_or_default()).collect();
        if self.bias.is_empty() && changes.iter().all(Vec::is_empty) {
            return input.apply_op1_no_bwd(&self.matrix);
        }
        input.apply_op1_no_bwd(&Amended { matrix: &self.matrix, bias: &self.bias, changes: &changes })
    }

    fn changes<'a>(&self, adapter: &'a Adapter) -> Vec<(usize, &'a LowRank)> {
        let place = |end: &mut usize, (name, rows): &(String, usize)| {
            *end += rows;
            Some(adapter.changes.get(name).map(|change| (*end - rows, change)))
        };
        self.parts.iter().scan(0, place).flatten().collect()
    }
}

pub struct Adapter {
    /// By the name of the matrix.
    changes: HashMap<String, LowRank>,
    /// An activated LoRA applies from where a prompt last has these tokens. Any other applies throughout.
    invocation: Vec<u32>,
}

impl Adapter {
    pub fn load(file: &mut Gguf, architecture: &str, projections: Vec<&Projection>) -> Result<Self, LoadError> {
        if file.text("adapter.type") != Some("lora") || file.text("general.architecture") != Some(architecture) {
            return Err(LoadError::Unsupported(format!(
                "it is no LoRA adapter for a model of the kind {architecture}"
            )));
        }
        let mut changes = HashMap::new();
        for projection in projections {
            for (name, rows) in &projection.parts {
                changes
                    .extend(read_change(file, name, *rows, projection.columns)?.map(|change| (name.clone(), change)));
            }
        }
        let is_unused = |name: &&String| name.split_once(".lora_").is_some_and(|(base, _)| !changes.contains_key(base));
        if let Some(name) = file.tensors.keys().filter(is_unused).min() {
            return Err(LoadError::Unsupported(format!("its {name} has no other half, or no matrix to change")));
        }
        let invocation = file.value(INVOCATION).map(|_| file.list(INVOCATION, Value::to_u32)).transpose()?;
        Ok(Self { changes, invocation: invocation.unwrap_or_default() })
    }
}

fn read_change(file: &mut Gguf, name: &str, rows: usize, columns: usize) -> Result<Option<LowRank>, LoadError> {
    let (down, up) = (format!("{name}.lora_a"), format!("{name}.lora_b"));
    let Some(info) = file.tensors.get(&down) else { return Ok(None) };
    let rank = info.shape[0];
    if rank > MOST_RANK || info.shape != [rank, columns] || file.info(&up, &[rows, rank]).is_err() {
        return Err(LoadError::Unsupported(format!("its change to {name} does not have that matrix's shape")));
    }
    let scale = file.float("adapter.lora.alpha").filter(|&alpha| alpha != 0.0).map_or(1.0, |alpha| alpha / rank as f32);
    let values = |tensor: candle_core::Result<Tensor>| tensor?.flatten_all()?.to_vec1::<f32>();
    let down = values(Ok(file.tensor(&down, &[rank, columns])?)).map_err(corrupt)?;
    let up = values(file.tensor(&up, &[rows, rank])?.t().and_then(|up| up * f64::from(scale))).map_err(corrupt)?;
    if !down.iter().chain(&up).all(|value| value.is_finite()) {
        return Err(corrupt(format!("its change to {name} holds values that are not numbers")));
    }
    Ok(Some(LowRank { rank, down, up }))
}

/// An adapter as it applies to one sequence.
#[derive(Clone)]
pub struct Adaptation {
    adapter: Rc<Adapter>,
    pub first_token: usize,
}

impl Adaptation {
    /// Nothing, if the prompt does not invoke the adapter.
    pub fn of(adapter: &Rc<Adapter>, prompt: &[u32]) -> Option<Self> {
        let first_token = match adapter.invocation.as_slice() {
            [] => 0,
            invocation => prompt.windows(invocation.len()).rposition(|tokens| tokens == invocation)?,
        };
        Some(Self { adapter: Rc::clone(adapter), first_token })
    }

    pub fn at(&self, position: usize) -> Option<&Adapter> {
        (position >= self.first_token).then_some(&self.adapter)
    }
}

impl PartialEq for Adaptation {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.adapter, &other.adapter) && self.first_token == other.first_token
    }
}
