//! Compiles the kernels in `shaders/` for one model and one GPU.
//!
//! They are templates, since WGSL can neither include a file nor be told to unroll a loop.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use minijinja::{Environment, UndefinedBehavior, Value, context};

use super::gpu::{Features, Gpu};
use super::step::{MOST_TOKENS, MOST_WANTS};
use crate::decoder::Decoder;
use crate::kernels::{Heads, PAGE_TOKENS, Packing, Precision};

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("shaders/", $name, ".wgsl")))),*] };
}

const SOURCES: [(&str, &str); 12] = sources!(
    "step",
    "arithmetic",
    "blocks",
    "cache",
    "emit",
    "reduce",
    "answer",
    "attention",
    "embed",
    "join",
    "place",
    "product"
);

/// The columns that share a scale, in weights and in inputs alike.
pub const BLOCK: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Embed(Precision),
    /// `tile` tokens at a time, with each row's blocks dealt out to `slices` threads.
    Product {
        formats: Vec<Precision>,
        tile: usize,
        slices: usize,
    },
    Join,
    Place,
    Attention,
    Answer,
}

/// Every kernel has the same three bind groups, so that a dispatch changes only one.
pub struct Layouts {
    /// The step, the constants, and the lowered inputs.
    pub step: wgpu::BindGroupLayout,
    /// The task, the weights, the inputs, what is emitted, and the floats.
    pub task: wgpu::BindGroupLayout,
    pub cache: wgpu::BindGroupLayout,
}

pub struct Shaders {
    pub gpu: Rc<Gpu>,
    pub features: Features,
    pub layouts: Layouts,
    layout: wgpu::PipelineLayout,
    environment: Environment<'static>,
    compiled: RefCell<HashMap<Kernel, wgpu::ComputePipeline>>,
}

/// The fewest heads that fill whole blocks.
pub fn bundle(heads: Heads) -> usize {
    (1..=BLOCK).find(|count| (count * heads.size).is_multiple_of(BLOCK)).expect("32 heads do")
}

fn describe(precision: &Precision) -> Value {
    let Packing { unit_bytes, blocks, words, pieces, table, offset, has_minimum, has_second_scale } =
        precision.packing();
    let pieces: Value =
        pieces.into_iter().map(|step| Value::from_iter(step.into_iter().map(Value::from_iter))).collect();
    let table: Vec<u32> = table.map_or(Vec::new(), |table| bytemuck::pod_collect_to_vec(&table));
    context! { unit_quads => unit_bytes / 16, blocks, words, pieces, table, offset, has_minimum, has_second_scale }
}

impl Shaders {
    /// They depend on neither the decoder's depth nor its vocabulary, so a trial's serve the whole model.
    pub fn new(gpu: &Rc<Gpu>, features: Features, decoder: &Decoder) -> Rc<Self> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, source) in SOURCES {
            environment.add_template(name, source).expect("the tests compile every template");
        }
        let sizes = [
            ("page_tokens", PAGE_TOKENS),
            ("most_tokens", MOST_TOKENS),
            ("most_wants", MOST_WANTS),
            ("query_heads", decoder.heads.query),
            ("key_value_heads", decoder.heads.key_value),
            ("head_size", decoder.heads.size),
            ("bundle", bundle(decoder.heads)),
        ];
        sizes.into_iter().for_each(|(name, size)| environment.add_global(name, size));
        environment.add_global("epsilon", format!("{:e}", decoder.epsilon));
        environment.add_global("has_subgroups", features.has_subgroups);
        environment.add_global("has_packed_dots", features.has_packed_dots);

        let layout = |types: &[wgpu::BufferBindingType]| {
            let entry = |(&ty, binding)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
                count: None,
            };
            let entries: Vec<_> = types.iter().zip(0..).map(entry).collect();
            gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        // Eight storage buffers in all, which is WebGPU's default limit.
        let [read, written] = [true, false].map(|read_only| wgpu::BufferBindingType::Storage { read_only });
        let layouts = Layouts {
            step: layout(&[read, read, written]),
            task: layout(&[wgpu::BufferBindingType::Uniform, read, read, written, written]),
            cache: layout(&[written]),
        };
        let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[&layouts.step, &layouts.task, &layouts.cache].map(Some),
            ..Default::default()
        });
        Rc::new(Self { gpu: Rc::clone(gpu), features, layouts, layout, environment, compiled: RefCell::default() })
    }

    fn source(&self, kernel: &Kernel) -> Result<String, minijinja::Error> {
        let (name, context) = match kernel {
            Kernel::Embed(format) => ("embed", context! { formats => vec![describe(format)] }),
            Kernel::Product { formats, tile, slices } => {
                let formats: Value = formats.iter().map(describe).collect();
                ("product", context! { formats, tile => *tile, slices => *slices })
            }
            Kernel::Join => ("join", context! {}),
            Kernel::Place => ("place", context! {}),
            Kernel::Attention => ("attention", context! {}),
            Kernel::Answer => ("answer", context! {}),
        };
        // Browsers demand the directive, and wgpu's own compiler refuses it.
        let directive =
            if self.features.has_subgroups && cfg!(target_arch = "wasm32") { "enable subgroups;" } else { "" };
        Ok(format!("{directive}\n{}", self.environment.get_template(name)?.render(context)?))
    }

    pub fn pipeline(&self, kernel: Kernel) -> wgpu::ComputePipeline {
        let compile = |kernel: &Kernel| {
            let source = wgpu::ShaderSource::Wgsl(self.source(kernel).expect("the tests render every template").into());
            let module = self.gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            self.gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&self.layout),
                module: &module,
                entry_point: None,
                // Every kernel writes its workgroup's memory before it reads it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        };
        self.compiled.borrow_mut().entry(kernel).or_insert_with_key(compile).clone()
    }
}
