//! A loaded chat model: turns requests into jobs, and runs them.

use std::rc::Rc;
use std::task::{Context, Poll};

use twofold_interface::wire::RequestId;
use twofold_interface::{
    EngineError, Event, Guidance, LoadError, Message, ModelInfo, Priority, Request, Role, Scored, Steering,
};

use crate::LoadOptions;
use crate::adapter::{Adaptation, Adapter};
use crate::backend::{Choice, Cpu, MOST_ALTERNATIVES};
use crate::decoder::Decoder;
use crate::gguf::{Gguf, Reader};
use crate::guided::Guided;
use crate::schedule::{Batcher, Job, Outbox, Row, Schedule, Sequence};
use crate::text::ChatFormat;
use crate::writer::Writer;

pub struct Chat {
    pub info: ModelInfo,
    decoder: Decoder,
    format: ChatFormat,
    schedule: Box<dyn Schedule>,
    guided: Vec<Guided>,
}

/// A chat model of which only the header has been read.
pub struct Opened<'a> {
    pub file: Gguf<'a>,
    pub decoder: Decoder,
    pub choice: Choice,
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
        Ok(Self { file, decoder, choice, format })
    }

    #[cfg(feature = "webgpu")]
    pub fn run_by(self, schedule: Box<dyn Schedule>) -> Chat {
        Chat { info: self.choice.info, decoder: self.decoder, format: self.format, schedule, guided: Vec::new() }
    }

    pub fn load_on_cpu(self, progress: &mut dyn FnMut(f32)) -> Result<Chat, LoadError> {
        let Self { mut file, decoder, choice: Choice { info, cache }, format } = self;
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
        Ok(Chat { info, decoder, format, schedule, guided: Vec::new() })
    }
}

impl Chat {
    pub fn read_adapter(&self, file: &mut Gguf) -> Result<Adapter, LoadError> {
        match &self.info.stock_reason {
            None => Adapter::load(file, self.decoder.architecture, &self.decoder.all_stacks()),
            Some(reason) => Err(LoadError::Unsupported(format!("an adapter needs the tuned code, but {reason}"))),
        }
    }

    /// Queues the request, or answers it at once.
    pub fn start(
        &mut self,
        id: RequestId,
        request: Request,
        adapter: Option<&Rc<Adapter>>,
        priority: Priority,
    ) -> Result<Option<Event>, EngineError> {
        let limit = self.info.context;
        let fit = |tokens: usize| if tokens > limit { Err(EngineError::TooLong { tokens, limit }) } else { Ok(()) };
        let prompt_ids = |messages: &[Message]| match self.format.prompt(messages)?.ids {
            ids if ids.is_empty() => Err(EngineError::Template("it wrote nothing".into())),
            ids => Ok(ids),
        };
        let adaptation = |prompt: &[u32]| Adaptation::of(adapter?, prompt);
        let started = |messages: &[Message], start: &[u32]| {
            let prompt = prompt_ids(messages)?;
            fit(prompt.len() + start.len() + 1)?;
            Ok::<_, EngineError>(Sequence { adaptation: adaptation(&prompt), tokens: [&prompt, start].concat() })
        };
        let job = match request {
            Request::LayOut { messages } => return Ok(Some(Event::LaidOut(self.format.prompt(&messages)?.layout))),
            Request::Prepare { slot, mut messages } => {
                messages.push(Message::new(Role::User, "x"));
                let mut prompt = self.format.prompt(&messages)?;
                prompt.ids.truncate(prompt.layout.tokens_before(prompt.layout.messages[messages.len() - 1].start));
                fit(prompt.ids.len())?;
                Job::prepare(id, priority, slot, Sequence { adaptation: adaptation(&prompt.ids), tokens: prompt.ids })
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
                let (prompt_ids, (ids, starts)) = (prompt_ids(&messages)?, self.format.encode(&continuation)?);
                fit(prompt_ids.len() + ids.len())?;
                let scored = Scored { prompt_ids, ids, starts, logprobs: Vec::new() };
                if scored.ids.is_empty() {
                    return Ok(Some(Event::Scored(scored)));
                }
                let adaptation = adaptation(&scored.prompt_ids);
                Job::score(id, priority, scored, adaptation)
            }
            Request::Embed { .. } => return Err(EngineError::internal("a chat model does not embed")),
        };
        self.schedule.add(job);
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
