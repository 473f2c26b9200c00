//! Whether a chat model runs on the CPU or on the GPU, and why.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Where the user wants it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    /// On whichever is measured to be faster, and never on a software adapter.
    #[default]
    Auto,
    Cpu,
    /// Even if it is slower, but not if it is wrong.
    Gpu,
}

impl Wish {
    pub const ALL: [Self; 3] = [Self::Auto, Self::Cpu, Self::Gpu];

    /// As in JSON, in the worker's options and after `--device`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|wish| wish.name() == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placement {
    pub reason: Reason,
    /// The GPU's name, if one was found.
    pub adapter: Option<String>,
    pub trial: Option<Trial>,
}

/// The first two put the model on the GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    GpuIsFaster,
    GpuWasChosen,
    CpuIsFaster,
    CpuWasChosen,
    /// The page is on plain http, where browsers hide WebGPU.
    Insecure,
    NoWebGpu,
    NoAdapter,
    SoftwareAdapter,
    /// The engine's build for GPUs could not be fetched or started.
    NoCode,
    /// Something about the model, such as “its heads are too wide”.
    Unfit(String),
    Failed(Fault),
}

/// Why a GPU was given up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    #[error("the GPU was lost, as happens when its driver restarts")]
    Lost,
    #[error("the GPU ran out of memory")]
    OutOfMemory,
    #[error("the GPU gave a wrong result")]
    Wrong,
    #[error("the GPU failed ({0})")]
    Other(String),
}

/// What a few layers of the model did on both, before it was loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    pub cpu: Rates,
    pub gpu: Rates,
    /// The squared difference between their logits, as a share of the CPU's squares.
    pub difference: f64,
    /// The optional parts of WebGPU that the kernels use here.
    pub features: Vec<String>,
}

/// Tokens a second, scaled to the whole model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub reading: f64,
    pub writing: f64,
}

/// What has been asked of the GPU since the model was loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Traffic {
    /// The model's, for comparing `dispatches` with.
    pub layers: u64,
    pub steps: u64,
    pub dispatches: u64,
    pub submissions: u64,
    pub bytes_read: u64,
    /// Buffers and bind groups.
    pub allocations: u64,
}

impl Traffic {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            layers: self.layers,
            steps: self.steps - earlier.steps,
            dispatches: self.dispatches - earlier.dispatches,
            submissions: self.submissions - earlier.submissions,
            bytes_read: self.bytes_read - earlier.bytes_read,
            allocations: self.allocations - earlier.allocations,
        }
    }
}

impl Trial {
    pub fn new(cpu: Rates, gpu: Rates, difference: f64, features: Vec<String>) -> Self {
        Self { cpu, gpu, difference, features }
    }
}

impl Placement {
    pub fn new(reason: Reason) -> Self {
        Self { reason, adapter: None, trial: None }
    }

    pub fn is_on_gpu(&self) -> bool {
        matches!(self.reason, Reason::GpuIsFaster | Reason::GpuWasChosen)
    }
}

/// It follows “because”.
impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::GpuIsFaster => "it was faster than the CPU in a trial",
            Self::CpuIsFaster => "it was faster than the GPU in a trial",
            Self::GpuWasChosen | Self::CpuWasChosen => "you chose it",
            Self::Insecure => "browsers offer the GPU only to pages on HTTPS or localhost",
            Self::NoWebGpu => "this browser has no WebGPU",
            Self::NoAdapter => "no usable GPU was found",
            Self::SoftwareAdapter => "the only GPU here is imitated in software, which is slower",
            Self::NoCode => "the engine's code for GPUs could not be loaded",
            Self::Unfit(cause) => return write!(formatter, "this model cannot run on the GPU: {cause}"),
            Self::Failed(fault) => return fault.fmt(formatter),
        })
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "The {}, because {}.", if self.is_on_gpu() { "GPU" } else { "CPU" }, self.reason)
    }
}
