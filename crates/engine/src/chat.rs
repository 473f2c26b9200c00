//! A loaded chat model: turns requests into jobs, and runs them.

use std::rc::Rc;
use std::task::{Context, Poll};

use twofold_interface::wire::RequestId;
use twofold_interface::{
    Anatomy, EngineError, Event, Guidance, LoadError, Message, ModelInfo, Priority, Request, Role, Scored, Steering,
};

use crate::LoadOptions;
use crate::adapter::{Adaptation, Adapter};
use crate::backend::{Choice, Cpu, MOST_ALTERNATIVES};
use crate::control::{ControlVector, Directions};
use crate::decoder::Decoder;
use crate::gguf::{Gguf, Reader, corrupt};
use crate::guided::Guided;
use crate::kernels::Pairing;
use crate::schedule::{Batcher, Job, Mean, Outbox, Row, Schedule, Sequence};
use crate::text::ChatFormat;
use crate::writer::Writer;

pub struct Chat {
    pub info: ModelInfo,
    /// As its file gives it.
    name: String,
    decoder: Decoder,
    format: ChatFormat,
    schedule: Box<dyn Schedule>,
    guided: Vec<Guided>,
}

/// The add-ons that a request runs under.
#[derive(Default)]
pub struct Applied {
    pub adapter: Option<Rc<Adapter>>,
    pub directions: Option<Rc<Directions>>,
}

impl Applied {
    fn to(&self, prompt: Vec<u32>) -> Sequence {
        let adaptation = self.adapter.as_ref().and_then(|adapter| Adaptation::of(adapter, &prompt));
        Sequence { tokens: prompt, adaptation, directions: self.directions.clone() }
    }
}

/// A chat model of which only the header has been read.
pub struct Opened<'a> {
    pub file: Gguf<'a>,
    pub decoder: Decoder,
    pub choice: Choice,
    name: String,
    format: ChatFormat,
}

impl<'a> Opened<'a> {
    pub fn new(source: &'a mut dyn Reader, options: LoadOptions) -> Result<Self, LoadError> {
        let mut file = Gguf::open(source)?;
        let decoder = Decoder::read(&file)?;
        let choice = Choice::new(&file, &decoder, options)?;
        let format = ChatFormat::read(&file)?;
        // The vocabulary is most of the header, and the weights can have its memory.
        file.content.metadata.retain(|key, _| !key.starts_with("tokenizer."));
        let name = file.text("general.name").unwrap_or_default().into();
        Ok(Self { file, decoder, choice, name, format })
    }

    #[cfg(feature = "webgpu")]
    pub fn run_by(self, schedule: Box<dyn Schedule>) -> Chat {
        let Self { decoder, choice, name, format, .. } = self;
        Chat { info: choice.info, name, decoder, format, schedule, guided: Vec::new() }
    }

    pub fn load_on_cpu(self, progress: &mut dyn FnMut(f32)) -> Result<Chat, LoadError> {
        let Self { mut file, decoder, choice: Choice { info, cache }, name, format } = self;
        let vocabulary = decoder.vocabulary;
        let schedule: Box<dyn Schedule> = match &info.stock_reason {
            None => Box::new(Batcher::new(Cpu::load(&mut file, decoder.clone(), cache, progress)?, vocabulary)),
            #[cfg(feature = "stock")]
            Some(_) => Box::new(Batcher::new(crate::backend::Stock::load(file, &decoder, info.context)?, vocabulary)),
            #[cfg(not(feature = "stock"))]
            Some(reason) => {
                return Err(LoadError::Unsupported(format!(
                    "{reason}, and this first build of the engine has only the tuned code. Try again when \
                     cargo xtask serve says that the full engine is ready, or serve with --lan"
                )));
            }
        };
        Ok(Chat { info, name, decoder, format, schedule, guided: Vec::new() })
    }
}

impl Chat {
    fn check_tuned(&self, what: &str) -> Result<(), String> {
        self.info
            .stock_reason
            .as_ref()
            .map_or(Ok(()), |reason| Err(format!("{what} needs the tuned code, but {reason}")))
    }

    pub fn read_adapter(&self, file: &mut Gguf) -> Result<Adapter, LoadError> {
        self.check_tuned("an adapter").map_err(LoadError::Unsupported)?;
        crate::lineage::check(file, &self.name)?;
        let adapter = Adapter::load(file, self.decoder.architecture, &self.decoder.all_stacks())?;
        if adapter.changes.is_empty() { Err(corrupt("it changes no matrix")) } else { Ok(adapter) }
    }

    pub fn read_vector(&self, file: &mut Gguf) -> Result<ControlVector, LoadError> {
        self.check_tuned("a control vector").map_err(LoadError::Unsupported)?;
        crate::lineage::check(file, &self.name)?;
        ControlVector::load(file, &self.decoder)
    }

    pub fn anatomy(&self) -> Anatomy {
        let Decoder { architecture, width, heads, ref layers, ref rotations, .. } = self.decoder;
        Anatomy {
            name: self.name.clone(),
            architecture: architecture.into(),
            layers: layers.len(),
            width,
            interleaved_head: (rotations[0].pairing == Pairing::Neighbours).then_some(heads.size),
        }
    }

    fn fit(&self, tokens: usize) -> Result<(), EngineError> {
        let limit = self.info.context;
        if tokens > limit { Err(EngineError::TooLong { tokens, limit }) } else { Ok(()) }
    }

    fn prompt_ids(&self, messages: &[Message]) -> Result<Vec<u32>, EngineError> {
        match self.format.prompt(messages)?.ids {
            ids if ids.is_empty() => Err(EngineError::Template("it wrote nothing".into())),
            ids => Ok(ids),
        }
    }

    /// Queues the request, or answers it at once.
    pub fn start(
        &mut self,
        id: RequestId,
        request: Request,
        applied: &Applied,
        priority: Priority,
    ) -> Result<Option<Event>, EngineError> {
        let limit = self.info.context;
        let started = |messages: &[Message], start: &[u32]| {
            let mut sequence = applied.to(self.prompt_ids(messages)?);
            sequence.tokens.extend(start);
            self.fit(sequence.tokens.len() + 1).map(|()| sequence)
        };
        let job = match request {
            Request::LayOut { messages } => return Ok(Some(Event::LaidOut(self.format.prompt(&messages)?.layout))),
            Request::Prepare { slot, mut messages } => {
                messages.push(Message::new(Role::User, "x"));
                let mut prompt = self.format.prompt(&messages)?;
                prompt.ids.truncate(prompt.layout.tokens_before(prompt.layout.messages[messages.len() - 1].start));
                self.fit(prompt.ids.len())?;
                Job::prepare(id, priority, slot, applied.to(prompt.ids))
            }
            Request::Generate {
                slot,
                messages,
                mut sampling,
                steering: Steering { start, stops, guidance, avoids },
            } => {
                let (start, _) = self.format.encode(&start)?;
                let prompt = started(&messages, &start)?;
                let without = guidance.as_ref().map(|guidance| started(&guidance.without, &start)).transpose()?;
                let longest =
                    without.iter().fold(prompt.tokens.len(), |longest, other| longest.max(other.tokens.len()));
                sampling.max_tokens = sampling.max_tokens.min(limit - longest);
                let mut writer = Box::new(Writer::new(sampling, prompt.tokens.len(), start, stops));
                for text in &avoids {
                    writer.echoes.0.push(self.format.encode(text)?.0);
                }
                let Some((Guidance { strength, .. }, without)) = guidance.zip(without) else {
                    self.schedule.add(Job::generate(id, priority, slot, prompt, writer));
                    return Ok(None);
                };
                let prompts = [prompt, without].map(|prompt| (prompt, Row::default()));
                let guided = Guided { id, priority, slot, prompts, writer, strength };
                guided.ask(self.schedule.as_mut())?;
                self.guided.push(guided);
                return Ok(None);
            }
            Request::Alternatives { messages, start, count } => {
                let prompt = started(&messages, &self.format.encode(&start)?.0)?;
                Job::alternatives(id, priority, prompt, count.min(MOST_ALTERNATIVES))
            }
            Request::Score { messages, continuation } => {
                let (prompt_ids, (ids, starts)) = (self.prompt_ids(&messages)?, self.format.encode(&continuation)?);
                self.fit(prompt_ids.len() + ids.len())?;
                let scored = Scored { prompt_ids, ids, starts, logprobs: Vec::new() };
                if scored.ids.is_empty() {
                    return Ok(Some(Event::Scored(scored)));
                }
                Job::score(id, priority, applied.to(scored.prompt_ids.clone()), scored)
            }
            Request::Embed { .. } => return Err(EngineError::internal("a chat model does not embed")),
        };
        self.schedule.add(job);
        Ok(None)
    }

    /// Queues the reading of a layer's mean, as [`twofold_interface::Engine::activations`] has it.
    pub fn start_mean(
        &mut self,
        id: RequestId,
        (messages, continuation): (&[Message], &str),
        layer: usize,
        finish: impl Fn(Vec<f32>) -> Event + 'static,
        priority: Priority,
    ) -> Result<Option<Event>, EngineError> {
        self.check_tuned("reading activations").map_err(EngineError::internal)?;
        if layer >= self.decoder.layers.len() - 1 {
            return Err(EngineError::internal(format!("layer {layer} is the model's last, or beyond it")));
        }
        let (prompt, (reply, _)) = (self.prompt_ids(messages)?, self.format.encode(continuation)?);
        self.fit(prompt.len() + reply.len())?;
        self.schedule.add(Job::mean(id, priority, Applied::default().to(prompt), &reply, Mean::new(layer, finish)));
        Ok(None)
    }

    /// Returns whether the request was there. What it had read stays cached.
    pub fn cancel(&mut self, id: RequestId) -> bool {
        let followed = self.guided.extract_if(.., |request| request.id == id).count();
        followed + std::iter::from_fn(|| self.schedule.cancel(id).then_some(())).count() > 0
    }

    pub fn most_urgent(&self) -> Option<Priority> {
        self.schedule.most_urgent()
    }

    /// Gives how many tokens it read.
    pub fn step(&mut self, budget: usize, outbox: &mut Outbox, context: &mut Context) -> Poll<usize> {
        let mut events = Vec::new();
        let read = self.schedule.step(budget, &self.format, &mut events, context);
        self.guided.retain_mut(|request| {
            let id = request.id;
            let mut own: Vec<_> = events.extract_if(.., |(other, _)| *other == id).map(|(_, event)| event).collect();
            own.retain(|event| *event != Event::Prepared);
            let advanced = request.advance(self.schedule.as_mut(), &self.format);
            own.extend(advanced.unwrap_or_else(|error| vec![Event::Failed(error)]));
            let last = own.iter().position(Event::is_last);
            own.truncate(last.map_or(own.len(), |last| last + 1));
            events.extend(own.into_iter().map(|event| (id, event)));
            // One of a request's jobs may fail while the other is running.
            while last.is_some() && self.schedule.cancel(id) {}
            last.is_none()
        });
        outbox.append(&mut events);
        read
    }
}
