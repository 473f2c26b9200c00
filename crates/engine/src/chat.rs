//! A loaded chat model: turns requests into jobs, and their logits into events.

use std::rc::Rc;

use twofold_interface::wire::RequestId;
use twofold_interface::{
    EngineError, Event, Guidance, LoadError, Message, ModelInfo, Priority, Request, Role, Scored, Steering,
};

use crate::LoadOptions;
use crate::adapter::{Adaptation, Adapter};
use crate::gguf::{Gguf, Reader};
use crate::network::{Llama, Shape};
use crate::next_token::{NextToken, Purpose};
use crate::schedule::{Batcher, Job, Outbox, Schedule, Sequence};
use crate::text::ChatFormat;
use crate::writer::Writer;

pub struct Chat {
    pub info: ModelInfo,
    format: ChatFormat,
    schedule: Box<dyn Schedule>,
    next_tokens: Vec<NextToken>,
}

impl Chat {
    pub fn load(
        source: &mut dyn Reader,
        options: LoadOptions,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Self, LoadError> {
        let mut file = Gguf::open(source)?;
        let shape = Shape::read(&file, options.stock)?;
        let needed = shape.memory_needed(&file);
        if let Some(limit) = options.memory_limit.filter(|&limit| needed > limit) {
            return Err(LoadError::TooLarge { needed, limit });
        }
        let format = ChatFormat::read(&file)?;
        // The vocabulary is most of the header, and the weights can have its memory.
        file.content.metadata.retain(|key, _| !key.starts_with("tokenizer."));
        let schedule: Box<dyn Schedule> = match &shape.stock_reason {
            None => Box::new(Batcher::new(Llama::load(&mut file, &shape, progress)?)),
            #[cfg(feature = "stock")]
            Some(_) => Box::new(Batcher::new(crate::network::Stock::load(file, &shape)?)),
            #[cfg(not(feature = "stock"))]
            Some(reason) => {
                return Err(LoadError::Unsupported(format!(
                    "{reason}, and this first build of the engine has only the tuned code. Try again when \
                     cargo xtask serve says that the full engine is ready, or serve with --lan"
                )));
            }
        };
        let info = ModelInfo { context: shape.context, stock_reason: shape.stock_reason };
        Ok(Self { info, format, schedule, next_tokens: Vec::new() })
    }

    pub fn read_adapter(&self, file: &mut Gguf) -> Result<Adapter, LoadError> {
        match &self.info.stock_reason {
            None => Adapter::load(file, "llama", self.schedule.projections()),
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
                let mut prompts = vec![started(&messages, &start)?];
                prompts.extend(guidance.as_ref().map(|guidance| started(&guidance.without, &start)).transpose()?);
                let longest = prompts.iter().map(|prompt| prompt.tokens.len()).max().unwrap_or_default();
                sampling.max_tokens = sampling.max_tokens.min(limit - longest);
                let mut writer = Box::new(Writer::new(sampling, prompts[0].tokens.len(), start, stops));
                for text in &avoids {
                    writer.echoes.0.push(self.format.encode(text)?.0);
                }
                match guidance {
                    Some(Guidance { strength, .. }) => {
                        self.follow(NextToken::new(id, priority, prompts, Purpose::Guided { slot, writer, strength }));
                        return Ok(None);
                    }
                    None => Job::generate(id, priority, slot, prompts.swap_remove(0), writer),
                }
            }
            Request::Alternatives { messages, start, count } => {
                let prompt = started(&messages, &self.format.encode(&start)?.0)?;
                self.follow(NextToken::new(id, priority, vec![prompt], Purpose::Alternatives(count)));
                return Ok(None);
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

    fn follow(&mut self, request: NextToken) {
        request.ask(self.schedule.as_mut());
        self.next_tokens.push(request);
    }

    /// Returns whether the request was there. What it had read stays cached.
    pub fn cancel(&mut self, id: RequestId) -> bool {
        let followed = self.next_tokens.extract_if(.., |request| request.id == id).count();
        followed + std::iter::from_fn(|| self.schedule.cancel(id).then_some(())).count() > 0
    }

    pub fn most_urgent(&self) -> Option<Priority> {
        self.schedule.most_urgent()
    }

    /// Returns how many tokens it read.
    pub fn step(&mut self, budget: usize, outbox: &mut Outbox) -> usize {
        let mut events = Vec::new();
        let read = self.schedule.step(budget, &self.format, &mut events);
        self.next_tokens.retain_mut(|request| {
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
