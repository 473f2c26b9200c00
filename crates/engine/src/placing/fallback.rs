//! A schedule on the GPU that moves its jobs to the CPU at the first fault. They go on from their last committed token.

use std::rc::Rc;
use std::task::{Context, Poll};

use twofold_interface::wire::RequestId;
use twofold_interface::{EngineError, Event, LoadError, Priority};

use crate::backend::Cpu;
use crate::backend::webgpu::{Gpu, WebGpu};
use crate::schedule::{Batcher, Job, Outbox, Schedule};
use crate::text::ChatFormat;

type LoadOnCpu = Box<dyn FnMut() -> Result<Batcher<Cpu>, LoadError>>;

enum State {
    OnGpu(Box<Batcher<WebGpu>>),
    /// The host gets a turn here, to tell the user before the seconds that loading takes.
    Between(Vec<Job>),
    OnCpu(Box<Batcher<Cpu>>),
}

pub struct WithFallback {
    state: State,
    gpu: Rc<Gpu>,
    load_on_cpu: LoadOnCpu,
}

impl WithFallback {
    pub fn new(gpu: Rc<Gpu>, batcher: Batcher<WebGpu>, load_on_cpu: LoadOnCpu) -> Self {
        Self { state: State::OnGpu(Box::new(batcher)), gpu, load_on_cpu }
    }

    fn take_jobs(&mut self) -> Vec<Job> {
        match std::mem::replace(&mut self.state, State::Between(Vec::new())) {
            State::OnGpu(batcher) => batcher.into_jobs(),
            State::Between(jobs) => jobs,
            State::OnCpu(batcher) => batcher.into_jobs(),
        }
    }

    /// If the model does not load, the jobs fail, and the next one tries again.
    fn move_to_cpu(&mut self, outbox: &mut Outbox) {
        let jobs = self.take_jobs();
        match (self.load_on_cpu)() {
            Ok(mut batcher) => {
                jobs.into_iter().for_each(|job| batcher.add(job));
                self.state = State::OnCpu(Box::new(batcher));
            }
            Err(error) => {
                let cause = format!("the GPU was given up, and the model did not load on the CPU. {error}");
                let error = EngineError::internal(cause.trim_end_matches('.'));
                outbox.extend(jobs.iter().map(|job| (job.id, Event::Failed(error.clone()))));
            }
        }
    }
}

impl Schedule for WithFallback {
    fn capacity(&self) -> usize {
        match &self.state {
            State::OnGpu(batcher) => batcher.capacity(),
            State::Between(_) => usize::MAX,
            State::OnCpu(batcher) => batcher.capacity(),
        }
    }

    fn add(&mut self, job: Job) {
        match &mut self.state {
            State::OnGpu(batcher) => batcher.add(job),
            State::Between(jobs) => jobs.push(job),
            State::OnCpu(batcher) => batcher.add(job),
        }
    }

    fn cancel(&mut self, id: RequestId) -> bool {
        match &mut self.state {
            State::OnGpu(batcher) => batcher.cancel(id),
            State::Between(jobs) => jobs.extract_if(.., |job| job.id == id).count() > 0,
            State::OnCpu(batcher) => batcher.cancel(id),
        }
    }

    fn most_urgent(&self) -> Option<Priority> {
        match &self.state {
            State::OnGpu(batcher) => batcher.most_urgent(),
            State::Between(jobs) => jobs.iter().map(|job| job.priority).max(),
            State::OnCpu(batcher) => batcher.most_urgent(),
        }
    }

    fn step(&mut self, budget: usize, format: &ChatFormat, outbox: &mut Outbox, context: &mut Context) -> Poll<usize> {
        match &mut self.state {
            State::OnGpu(batcher) => {
                if self.gpu.fault().is_none() {
                    let polled = batcher.step(budget, format, outbox, context);
                    if polled.is_ready() || self.gpu.fault().is_none() {
                        return polled;
                    }
                }
                self.state = State::Between(self.take_jobs());
                self.gpu.device.destroy();
            }
            State::Between(jobs) if jobs.is_empty() => {}
            State::Between(_) => self.move_to_cpu(outbox),
            State::OnCpu(batcher) => return batcher.step(budget, format, outbox, context),
        }
        Poll::Ready(0)
    }
}
