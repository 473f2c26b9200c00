//! A WebGPU device within the default limits: its buffers, its round trips, and its first fault.

use std::cell::Cell;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use futures::channel::oneshot;
use twofold_interface::placement::{Fault, Reason, Traffic};
use wgpu::BufferUsages;

/// How the kernels are compiled. The optional parts of WebGPU change no result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Features {
    pub has_subgroups: bool,
    pub has_packed_dots: bool,
    /// For a driver that reorders sums, and does so differently for each size of tile.
    pub has_one_tile: bool,
}

impl Features {
    pub fn names(self) -> Vec<String> {
        let all = [
            (self.has_subgroups, "subgroups"),
            (self.has_packed_dots, "packed dot products"),
            (self.has_one_tile, "one size of tile"),
        ];
        all.into_iter().filter(|(is_used, _)| *is_used).map(|(_, name)| name.into()).collect()
    }
}

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    pub is_software: bool,
    pub offered: Features,
    /// The most that a kernel can be handed at once.
    pub binding_bytes: u64,
    fault: Arc<OnceLock<Fault>>,
    traffic: Cell<Traffic>,
    /// What a round trip with nothing to read copies, and where to.
    marker: [Buffer; 2],
}

/// Frees its memory when dropped. A browser would wait for its collector.
pub struct Buffer(wgpu::Buffer);

impl Deref for Buffer {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.0
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

const STORAGE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
const MAILBOX: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);
/// The kernels bind arrays of four words, and an array cannot be empty.
pub const QUAD_BYTES: u64 = 16;

fn create(device: &wgpu::Device, bytes: u64, usage: BufferUsages) -> Buffer {
    let size = bytes.max(1).next_multiple_of(QUAD_BYTES);
    Buffer(device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false }))
}

fn other(cause: impl ToString) -> Fault {
    Fault::Other(cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ").chars().take(300).collect())
}

impl Gpu {
    pub async fn open() -> Result<Self, Reason> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let adapter = instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
        let adapter = adapter.await.map_err(|_| Reason::NoAdapter)?;
        let required_features = adapter.features() & wgpu::Features::SUBGROUP;
        let requested = adapter.request_device(&wgpu::DeviceDescriptor { required_features, ..Default::default() });
        let (device, queue) = requested.await.map_err(|error| Reason::Failed(other(error)))?;

        let fault = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (Arc::clone(&fault), Arc::clone(&fault));
        device.set_device_lost_callback(move |_, _| _ = on_loss.set(Fault::Lost));
        device.on_uncaptured_error(Arc::new(move |error| {
            _ = on_error.set(match error {
                wgpu::Error::OutOfMemory { .. } => Fault::OutOfMemory,
                error => other(error),
            })
        }));
        let (info, language) = (adapter.get_info(), instance.wgsl_language_features());
        Ok(Self {
            name: info.name,
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            offered: Features {
                has_subgroups: !required_features.is_empty(),
                has_packed_dots: language.contains(wgpu::WgslLanguageFeatures::Packed4x8IntegerDotProduct),
                has_one_tile: false,
            },
            binding_bytes: wgpu::Limits::defaults().max_storage_buffer_binding_size,
            marker: [STORAGE, MAILBOX].map(|usage| create(&device, QUAD_BYTES, usage)),
            fault,
            traffic: Cell::default(),
            device,
            queue,
        })
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.fault.get()
    }

    /// Returns the first fault, of which later ones are usually consequences.
    pub fn fail(&self, fault: Fault) -> Fault {
        self.fault.get_or_init(|| fault).clone()
    }

    pub fn traffic(&self) -> Traffic {
        self.traffic.get()
    }

    pub fn count(&self, change: impl FnOnce(&mut Traffic)) {
        let mut traffic = self.traffic.get();
        change(&mut traffic);
        self.traffic.set(traffic);
    }

    /// Of zeros. If there is no memory for it, that shows later, as a fault.
    pub fn buffer(&self, bytes: u64) -> Buffer {
        self.count(|traffic| traffic.allocations += 1);
        if bytes > self.binding_bytes {
            self.fail(Fault::OutOfMemory);
        }
        create(&self.device, bytes.min(self.binding_bytes), STORAGE)
    }

    /// A buffer that [`Gpu::finish`] can read.
    pub fn mailbox(&self, bytes: u64) -> Buffer {
        self.count(|traffic| traffic.allocations += 1);
        create(&self.device, bytes, MAILBOX)
    }

    pub fn uniform(&self, contents: &[u8]) -> Buffer {
        self.count(|traffic| traffic.allocations += 1);
        let buffer = create(&self.device, contents.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        self.queue.write_buffer(&buffer, 0, contents);
        buffer
    }

    pub fn bind(&self, layout: &wgpu::BindGroupLayout, buffers: &[&Buffer]) -> wgpu::BindGroup {
        self.count(|traffic| traffic.allocations += 1);
        let entries: Vec<_> = (buffers.iter().zip(0..))
            .map(|(buffer, binding)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Submits the commands at once. The future gives the first `words` of `mailbox`, as they leave it.
    pub fn finish(
        self: &Rc<Self>,
        encoder: wgpu::CommandEncoder,
        mailbox: &Buffer,
        words: usize,
    ) -> impl Future<Output = Result<Vec<u32>, Fault>> + use<> {
        let (gpu, mailbox, bytes) = (Rc::clone(self), mailbox.0.clone(), 4 * words as u64);
        self.count(|traffic| {
            traffic.submissions += 1;
            traffic.bytes_read += bytes;
        });
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = oneshot::channel();
        mailbox.map_async(wgpu::MapMode::Read, ..bytes, move |result| _ = sender.send(result));
        async move {
            // Natively this waits and calls back, or panics if the driver has lost the device. A browser cannot wait, and
            // calls back by itself.
            let wait = AssertUnwindSafe(|| gpu.device.poll(wgpu::PollType::wait_indefinitely()));
            _ = catch_unwind(wait).map_err(|_| gpu.fail(Fault::Lost))?;
            let view = matches!(mapped.await, Ok(Ok(()))).then(|| mailbox.get_mapped_range(..bytes).ok()).flatten();
            let words = bytemuck::pod_collect_to_vec(&view.ok_or_else(|| gpu.fail(Fault::Lost))?);
            mailbox.unmap();
            gpu.fault().cloned().map_or(Ok(words), Err)
        }
    }

    /// Waits until all that was written has arrived.
    pub async fn round_trip(self: &Rc<Self>) -> Result<(), Fault> {
        let (mut encoder, [marker, mailbox]) = (self.encoder(), &self.marker);
        encoder.copy_buffer_to_buffer(marker, 0, mailbox, 0, QUAD_BYTES);
        self.finish(encoder, mailbox, 1).await.map(drop)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.device.destroy();
    }
}
