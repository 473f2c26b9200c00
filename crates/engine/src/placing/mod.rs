//! Puts a chat model on the GPU or on the CPU, by the user's wish and a trial of both.

mod check;
mod fallback;
mod sample;
#[cfg(test)]
mod tests;
mod trial;

use std::rc::Rc;

use twofold_interface::LoadError;
use twofold_interface::placement::{Placement, Reason, Traffic, Wish};

use crate::LoadOptions;
use crate::backend::Cpu;
use crate::backend::webgpu::{Gpu, Refusal, WebGpu};
use crate::chat::{Chat, Opened};
use crate::gguf::{Gguf, Reader, unreadable};
use crate::schedule::Batcher;
use fallback::WithFallback;

pub struct Placed {
    /// As it was at first.
    placement: Placement,
    /// If the model went there, with what the loading had asked of it.
    gpu: Option<(Rc<Gpu>, Traffic)>,
}

impl Placed {
    pub fn placement(&self) -> Placement {
        let mut placement = self.placement.clone();
        if let Some(fault) = self.gpu.as_ref().and_then(|(gpu, _)| gpu.fault()) {
            placement.reason = Reason::Failed(fault.clone());
        }
        placement
    }

    pub fn traffic(&self) -> Option<Traffic> {
        let (gpu, loading) = self.gpu.as_ref().filter(|(gpu, _)| gpu.fault().is_none())?;
        Some(gpu.traffic().since(*loading))
    }
}

pub async fn load<R: Reader>(
    open: impl Fn() -> std::io::Result<R> + 'static,
    options: LoadOptions,
    wish: Wish,
    progress: impl FnMut(f32) + 'static,
) -> Result<(Chat, Placed), LoadError> {
    let gpu = if wish == Wish::Cpu { Err(Reason::CpuWasChosen) } else { Gpu::open().await.map(Rc::new) };
    load_with(gpu, open, options, wish, progress).await
}

async fn load_with<R: Reader>(
    gpu: Result<Rc<Gpu>, Reason>,
    open: impl Fn() -> std::io::Result<R> + 'static,
    options: LoadOptions,
    wish: Wish,
    mut progress: impl FnMut(f32) + 'static,
) -> Result<(Chat, Placed), LoadError> {
    let mut source = open().map_err(unreadable)?;
    let mut model = Opened::new(&mut source, options)?;
    let mut placement = Placement::new(if wish == Wish::Gpu { Reason::GpuWasChosen } else { Reason::GpuIsFaster });
    let loaded = match gpu {
        Ok(gpu) => load_on_gpu(&gpu, &mut model, wish, &mut placement, &mut progress).await.map(|loaded| (gpu, loaded)),
        Err(reason) => Err(Refusal::Gpu(reason)),
    };
    let (gpu, backend) = match loaded {
        Ok(loaded) => loaded,
        Err(Refusal::File(error)) => return Err(error),
        Err(Refusal::Gpu(reason)) => {
            placement.reason = reason;
            return Ok((model.load_on_cpu(&mut progress)?, Placed { placement, gpu: None }));
        }
    };

    let (decoder, cache) = (model.decoder.clone(), model.choice.cache);
    let (vocabulary, layers) = (decoder.vocabulary, decoder.layers.len());
    let load_on_cpu = move || {
        let mut source = open().map_err(unreadable)?;
        Ok(Batcher::new(Cpu::load(&mut Gguf::open(&mut source)?, decoder.clone(), cache, &mut progress)?, vocabulary))
    };
    let schedule = WithFallback::new(Rc::clone(&gpu), Batcher::new(backend, vocabulary), Box::new(load_on_cpu));
    gpu.count(|traffic| traffic.layers = layers as u64);
    let loading = gpu.traffic();
    Ok((model.run_by(Box::new(schedule)), Placed { placement, gpu: Some((gpu, loading)) }))
}

/// What it finds out goes into `placement`, whether or not the model ends up there.
async fn load_on_gpu(
    gpu: &Rc<Gpu>,
    model: &mut Opened<'_>,
    wish: Wish,
    placement: &mut Placement,
    progress: &mut dyn FnMut(f32),
) -> Result<WebGpu, Refusal> {
    let Opened { file, decoder, choice, .. } = model;
    placement.adapter = Some(gpu.name.clone());
    if gpu.is_software && wish == Wish::Auto {
        return Err(Refusal::Gpu(Reason::SoftwareAdapter));
    }
    if let Some(reason) = &choice.info.stock_reason {
        return Err(Refusal::unfit(format!("it needs Candle's stock code, since {reason}")));
    }
    WebGpu::check_fit(gpu, decoder, choice.info.context)?;
    let (trial, shaders) = trial::hold(gpu, file, decoder, choice.cache).await?;
    let is_slower = trial::turn_seconds(trial.gpu) >= trial::turn_seconds(trial.cpu);
    placement.trial = Some(trial);
    if is_slower && wish == Wish::Auto {
        return Err(Refusal::Gpu(Reason::CpuIsFaster));
    }
    WebGpu::load(&shaders, file, decoder, choice.cache, progress).await
}
