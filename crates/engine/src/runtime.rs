//! A loaded model and its queue of requests.

use std::collections::VecDeque;

use twofold_interface::wire::RequestId;
use twofold_interface::{
    EngineError, Event, Guidance, LoadError, Message, ModelInfo, Priority, Request, Role, Scored, Steering,
};

use crate::embedder::Embedder;
use crate::gguf::{Gguf, Reader};
use crate::network::{Llama, Shape};
use crate::next_token::{NextToken, Purpose};
use crate::schedule::{Batcher, Job, Outbox, Schedule};
use crate::text::{ChatFormat, check_size};
use crate::writer::Writer;

/// Longer steps are no faster, and their temporaries outgrow the processor's caches.
pub const MOST_STEP_TOKENS: usize = 128;

#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    /// A model that would need more bytes than this is refused before it is read.
    pub memory_limit: Option<u64>,
    /// Uses Candle's stock code even where the tuned code would do.
    pub stock: bool,
}

struct Embedding {
    id: RequestId,
    priority: Priority,
    texts: Vec<String>,
    vectors: Vec<Vec<f32>>,
}

pub struct Runtime {
    info: ModelInfo,
    format: ChatFormat,
    schedule: Box<dyn Schedule>,
    embedder: Option<Embedder>,
    embeddings: VecDeque<Embedding>,
    next_tokens: Vec<NextToken>,
    outbox: Outbox,
}

impl Runtime {
    /// Reads a chat model from a GGUF file. `progress` gets the fraction that is done.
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
        Ok(Self {
            info,
            format,
            schedule,
            embedder: None,
            embeddings: VecDeque::new(),
            next_tokens: Vec::new(),
            outbox: Vec::new(),
        })
    }

    /// Adds the embedding model, as `twofold_weights::convert` writes it.
    pub fn load_embedder(&mut self, source: &mut dyn Reader) -> Result<(), LoadError> {
        self.embedder = Some(Embedder::load(&mut Gguf::open(source)?)?);
        Ok(())
    }

    pub fn info(&self) -> &ModelInfo {
        &self.info
    }

    pub fn submit(&mut self, id: RequestId, request: Request, priority: Priority) {
        let answer = self.start(id, request, priority).unwrap_or_else(|error| Some(Event::Failed(error)));
        self.outbox.extend(answer.map(|event| (id, event)));
    }

    /// Queues the request, or answers it at once.
    fn start(&mut self, id: RequestId, request: Request, priority: Priority) -> Result<Option<Event>, EngineError> {
        let limit = self.info.context;
        let fit = |tokens: usize| if tokens > limit { Err(EngineError::TooLong { tokens, limit }) } else { Ok(()) };
        let prompt_ids = |messages: &[Message]| match self.format.prompt(messages)?.ids {
            ids if ids.is_empty() => Err(EngineError::Template("it wrote nothing".into())),
            ids => Ok(ids),
        };
        let started = |messages: &[Message], start: &[u32]| {
            let prompt = [&prompt_ids(messages)?, start].concat();
            fit(prompt.len() + 1).map(|()| prompt)
        };
        let job = match request {
            Request::LayOut { messages } => return Ok(Some(Event::LaidOut(self.format.prompt(&messages)?.layout))),
            Request::Prepare { slot, mut messages } => {
                messages.push(Message::new(Role::User, "x"));
                let mut prompt = self.format.prompt(&messages)?;
                prompt.ids.truncate(prompt.layout.tokens_before(prompt.layout.messages[messages.len() - 1].start));
                fit(prompt.ids.len())?;
                Job::prepare(id, priority, slot, prompt.ids)
            }
            Request::Generate { slot, messages, mut sampling, steering: Steering { start, stops, guidance } } => {
                let (start, _) = self.format.encode(&start)?;
                let mut prompts = vec![started(&messages, &start)?];
                prompts.extend(guidance.as_ref().map(|guidance| started(&guidance.without, &start)).transpose()?);
                let longest = prompts.iter().map(Vec::len).max().unwrap_or_default();
                sampling.max_tokens = sampling.max_tokens.min(limit - longest);
                let writer = Box::new(Writer::new(sampling, prompts[0].len(), start, stops));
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
                Job::score(id, priority, scored)
            }
            Request::Embed { texts } => {
                texts.iter().try_for_each(|text| check_size(text.len()))?;
                self.embeddings.push_back(Embedding { id, priority, texts, vectors: Vec::new() });
                return Ok(None);
            }
        };
        self.schedule.add(job);
        Ok(None)
    }

    fn follow(&mut self, request: NextToken) {
        request.ask(self.schedule.as_mut());
        self.next_tokens.push(request);
    }

    /// What a request had read stays cached. A request that has already ended is left alone.
    pub fn cancel(&mut self, id: RequestId) {
        let embedding = self.embeddings.iter().position(|embedding| embedding.id == id);
        let followed = self.next_tokens.extract_if(.., |request| request.id == id).count();
        let jobs = std::iter::from_fn(|| self.schedule.cancel(id).then_some(())).count();
        if embedding.and_then(|index| self.embeddings.remove(index)).is_some() || followed + jobs > 0 {
            self.outbox.push((id, Event::Cancelled));
        }
    }

    pub fn has_work(&self) -> bool {
        !self.embeddings.is_empty() || self.schedule.most_urgent().is_some()
    }

    /// Does about as much work as reading `budget` tokens, and returns how many the chat model read.
    pub fn step(&mut self, budget: usize) -> usize {
        let budget = budget.clamp(1, MOST_STEP_TOKENS);
        let most_urgent =
            self.embeddings.iter().map(|embedding| embedding.priority).max().max(self.schedule.most_urgent());
        match self.embeddings.iter().position(|embedding| Some(embedding.priority) == most_urgent) {
            Some(index) => {
                self.step_embedding(index, budget);
                0
            }
            None => self.step_chat(budget),
        }
    }

    fn step_chat(&mut self, budget: usize) -> usize {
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
        self.outbox.append(&mut events);
        read
    }

    fn step_embedding(&mut self, index: usize, budget: usize) {
        let Embedding { id, texts, vectors, .. } = &mut self.embeddings[index];
        // The embedder reads a token in well under an eighth of the chat model's time.
        let mut budget = 8 * budget;
        let event = loop {
            let Some(embedder) = &self.embedder else { break Event::Failed(EngineError::Unloaded) };
            match texts.get(vectors.len()).filter(|_| budget > 0).map(|text| embedder.embed(text)) {
                Some(Ok((vector, tokens))) => {
                    vectors.push(vector);
                    budget = budget.saturating_sub(tokens);
                }
                Some(Err(error)) => break Event::Failed(error),
                None if vectors.len() == texts.len() => break Event::Embedded(std::mem::take(vectors)),
                None => return self.outbox.push((*id, Event::Reading { read: vectors.len(), total: texts.len() })),
            }
        };
        self.outbox.push((*id, event));
        self.embeddings.remove(index);
    }

    /// All that has happened since the last call.
    pub fn take_events(&mut self) -> Vec<(RequestId, Event)> {
        std::mem::take(&mut self.outbox)
    }
}
