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

/// Named matrices with the same input, one above the other.
#[derive(Clone)]
pub struct Stack {
    /// The name of each `.weight` tensor, and its number of rows.
    pub parts: Vec<(String, usize)>,
    pub columns: usize,
}

impl Stack {
    pub fn of_one(name: &str, rows: usize, columns: usize) -> Self {
        Self { parts: vec![(name.into(), rows)], columns }
    }

    /// For each part, the `.bias` beside it, if the file has one.
    pub fn biases(&self, file: &mut Gguf) -> Result<Vec<Option<Vec<f32>>>, LoadError> {
        let bias = |(name, rows): &(String, usize)| {
            let name = format!("{}bias", name.trim_end_matches("weight"));
            file.has(&name).then(|| file.vector(&name, *rows)).transpose()
        };
        self.parts.iter().map(bias).collect()
    }
}

/// A [`Stack`] as one matrix on the CPU.
pub struct Projection {
    matrix: Matrix,
    bias: Vec<f32>,
    pub stack: Stack,
}

impl Projection {
    pub fn load(file: &mut Gguf, stack: Stack) -> Result<Self, LoadError> {
        let parts: Vec<_> = stack.parts.iter().map(|(name, rows)| (name.as_str(), *rows)).collect();
        let (matrix, mut bias, mut end) = (file.matrix(&parts, stack.columns)?, Vec::new(), 0);
        for ((_, rows), own) in parts.iter().zip(stack.biases(file)?) {
            if let Some(own) = own {
                bias.resize(end, 0.0);
                bias.extend(own);
            }
            end += rows;
        }
        Ok(Self { matrix, bias, stack })
    }

    /// Of the tensors `name.weight` and `name.bias`.
    pub fn with_bias(file: &mut Gguf, name: &str, rows: usize, columns: usize) -> Result<Self, LoadError> {
        file.info(&format!("{name}.bias"), &[rows])?;
        Self::load(file, Stack::of_one(&format!("{name}.weight"), rows, columns))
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
        self.stack.parts.iter().scan(0, place).flatten().collect()
    }
}

pub struct Adapter {
    /// By the name of the matrix.
    pub changes: HashMap<String, LowRank>,
    /// An activated LoRA applies from where a prompt last has these tokens. Any other applies throughout.
    pub invocation: Vec<u32>,
}

impl Adapter {
    pub fn load(file: &mut Gguf, architecture: &str, stacks: &[Stack]) -> Result<Self, LoadError> {
        if file.text("adapter.type") != Some("lora") || file.text("general.architecture") != Some(architecture) {
            return Err(LoadError::Unsupported(format!(
                "it is no LoRA adapter for a model of the kind {architecture}"
            )));
        }
        let mut changes = HashMap::new();
        for stack in stacks {
            for (name, rows) in &stack.parts {
                changes.extend(read_change(file, name, *rows, stack.columns)?.map(|change| (name.clone(), change)));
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
    if rank > MOST_RANK {
        return Err(LoadError::Unsupported(format!("its rank is {rank}, and the limit is {MOST_RANK}")));
    } else if info.shape != [rank, columns] || file.info(&up, &[rows, rank]).is_err() {
        return Err(LoadError::Unsupported(format!(
            "its change to {name} does not have that matrix's shape, {rows} by {columns}, so it was made for another model"
        )));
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
    pub adapter: Rc<Adapter>,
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
