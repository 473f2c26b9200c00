//! The loaded models and their queue of requests.

use std::collections::HashMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

#[cfg(feature = "webgpu")]
use twofold_interface::placement::{Placement, Traffic, Wish};
use twofold_interface::wire::RequestId;
use twofold_interface::{
    AddOnRequest, EngineError, Event, Judgement, LoadError, ModelInfo, Passage, Priority, Request, Shaping,
};

use crate::adapter::Adapter;
use crate::chat::{Applied, Chat, Opened};
use crate::control::{self, ControlVector, Directions};
use crate::encoding::{ENCODER_KEY, Encoding, Judge};
use crate::gguf::{Gguf, Reader};
use crate::schedule::Outbox;

/// Longer steps are no faster, and their temporaries outgrow the processor's caches.
pub const MOST_STEP_TOKENS: usize = 128;

#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    /// A model that would need more bytes than this is refused before it is read.
    pub memory_limit: Option<u64>,
    /// Uses Candle's stock code even where the tuned code would do.
    pub stock: bool,
}

/// The default has no chat model, and can only embed and classify.
#[derive(Default)]
pub struct Runtime {
    chat: Option<Chat>,
    #[cfg(feature = "webgpu")]
    placed: Option<crate::placing::Placed>,
    embedder: Option<Rc<Judge>>,
    adapters: HashMap<String, Rc<Adapter>>,
    vectors: HashMap<String, ControlVector>,
    judges: HashMap<String, Rc<Judge>>,
    encodings: Vec<Encoding>,
    outbox: Outbox,
}

/// An event, if the request could be answered at once.
type Started = Result<Option<Event>, EngineError>;

impl Runtime {
    /// Reads a chat model from a GGUF file. `progress` gets the fraction that is done.
    pub fn load(
        source: &mut dyn Reader,
        options: LoadOptions,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Self, LoadError> {
        Ok(Self { chat: Some(Opened::new(source, options)?.load_on_cpu(progress)?), ..Self::default() })
    }

    /// Adds the embedding model, as `twofold_weights::convert` writes it.
    pub fn load_embedder(&mut self, source: &mut dyn Reader) -> Result<(), LoadError> {
        self.embedder = Some(Rc::new(Judge::of_encoder(&mut Gguf::open(source)?)?));
        Ok(())
    }

    /// Adds what requests can then ask for by `name`: an encoder, a judge that was trained on an encoder that is
    /// here already, or a LoRA adapter or a control vector for the chat model.
    pub fn attach(&mut self, name: &str, source: &mut dyn Reader) -> Result<(), LoadError> {
        let mut file = Gguf::open(source)?;
        let chat = self.chat.as_ref().ok_or_else(|| LoadError::Unsupported("it needs a chat model".into()));
        if let Some(wanted) = file.text(ENCODER_KEY) {
            let encoders = self.embedder.iter().chain(self.judges.values()).map(|judge| &judge.encoder);
            let encoder = { encoders }.find(|encoder| encoder.name == wanted).cloned();
            let encoder = encoder.ok_or_else(|| LoadError::Unsupported(format!("it needs the encoder {wanted}")))?;
            self.judges.insert(name.into(), Rc::new(Judge::on(encoder, &mut file)?));
        } else if file.text("general.type") == Some("adapter") {
            self.adapters.insert(name.into(), Rc::new(chat?.read_adapter(&mut file)?));
        } else if file.text("general.architecture") == Some(control::ARCHITECTURE) {
            self.vectors.insert(name.into(), chat?.read_vector(&mut file)?);
        } else {
            self.judges.insert(name.into(), Rc::new(Judge::of_encoder(&mut file)?));
        }
        Ok(())
    }

    pub fn has_add_on(&self, name: &str) -> bool {
        self.adapters.contains_key(name) || self.vectors.contains_key(name) || self.judges.contains_key(name)
    }

    /// Without a chat model, the context is zero.
    pub fn info(&self) -> &ModelInfo {
        self.chat.as_ref().map_or(&ModelInfo { context: 0, stock_reason: None }, |chat| &chat.info)
    }

    pub fn submit(&mut self, id: RequestId, request: Request, priority: Priority) {
        let started = self.start(id, request, &Shaping::default(), priority);
        self.answer(id, started);
    }

    pub fn submit_to_add_on(&mut self, id: RequestId, request: AddOnRequest, priority: Priority) {
        let started = self.start_add_on(id, request, priority);
        self.answer(id, started);
    }

    fn start_add_on(&mut self, id: RequestId, request: AddOnRequest, priority: Priority) -> Started {
        let chat = self.chat.as_mut().ok_or(EngineError::Unloaded);
        match request {
            AddOnRequest::Adapted { adapter, request } => {
                self.start(id, request, &Shaping { adapter: Some(adapter), ..Shaping::default() }, priority)
            }
            AddOnRequest::Shaped { shaping, request } => self.start(id, request, &shaping, priority),
            AddOnRequest::Classify { judge, passages } => {
                self.queue(Encoding::new(id, priority, self.judges.get(&judge), passages, Event::Classified))
            }
            AddOnRequest::Anatomy => Ok(Some(Event::Anatomy(chat?.anatomy()))),
            AddOnRequest::Activations { messages, continuation, layer } => {
                chat?.start_mean(id, (&messages, &continuation), layer, Event::Activations, priority)
            }
            AddOnRequest::Project { vector, messages, continuation } => {
                let Some((layer, place)) = self.vectors.get(&vector).ok_or(EngineError::Unloaded)?.gauge() else {
                    return Ok(Some(Event::Projected(None)));
                };
                let finish = move |mean| Event::Projected(Some(place(mean)));
                chat?.start_mean(id, (&messages, &continuation), layer, finish, priority)
            }
            _ => Err(EngineError::Unloaded),
        }
    }

    fn applied(&self, Shaping { adapter, vectors }: &Shaping) -> Result<Applied, EngineError> {
        let adapter = adapter.as_ref().map(|name| self.adapters.get(name).cloned().ok_or(EngineError::Unloaded));
        let vectors = vectors.iter().map(|(name, strength)| Some((self.vectors.get(name)?, *strength)));
        let vectors: Vec<_> = vectors.collect::<Option<_>>().ok_or(EngineError::Unloaded)?;
        Ok(Applied { adapter: adapter.transpose()?, directions: Directions::mix(&vectors)? })
    }

    fn start(&mut self, id: RequestId, request: Request, shaping: &Shaping, priority: Priority) -> Started {
        let applied = self.applied(shaping)?;
        if let Request::Embed { texts } = request {
            let finish = |all: Vec<Judgement>| Event::Embedded(all.into_iter().map(|one| one.vector).collect());
            let passages = texts.into_iter().map(Passage::one).collect();
            return self.queue(Encoding::new(id, priority, self.embedder.as_ref(), passages, finish));
        }
        self.chat.as_mut().ok_or(EngineError::Unloaded)?.start(id, request, &applied, priority)
    }

    fn queue(&mut self, encoding: Result<Encoding, EngineError>) -> Started {
        self.encodings.push(encoding?);
        Ok(None)
    }

    fn answer(&mut self, id: RequestId, started: Started) {
        self.outbox.extend(started.unwrap_or_else(|error| Some(Event::Failed(error))).map(|event| (id, event)));
    }

    /// What a request had read stays cached. A request that has already ended is left alone.
    pub fn cancel(&mut self, id: RequestId) {
        let was_encoding = self.encodings.extract_if(.., |encoding| encoding.id == id).count() > 0;
        if was_encoding || self.chat.as_mut().is_some_and(|chat| chat.cancel(id)) {
            self.outbox.push((id, Event::Cancelled));
        }
    }

    fn most_urgent(&self) -> Option<Priority> {
        let encoding = self.encodings.iter().map(|encoding| encoding.priority).max();
        encoding.max(self.chat.as_ref().and_then(Chat::most_urgent))
    }

    pub fn has_work(&self) -> bool {
        self.most_urgent().is_some()
    }

    /// Does about as much work as reading `budget` tokens, and returns how many the chat model read. That is none while
    /// a browser's GPU is at work, and a later call takes up the same step.
    pub fn step(&mut self, budget: usize) -> usize {
        match self.poll_step(budget, &mut Context::from_waker(Waker::noop())) {
            Poll::Ready(read) => read,
            Poll::Pending => 0,
        }
    }

    /// As [`Runtime::step`], for a host that sleeps until the GPU has answered.
    pub fn poll_step(&mut self, budget: usize, context: &mut Context) -> Poll<usize> {
        let (budget, most_urgent) = (budget.clamp(1, MOST_STEP_TOKENS), self.most_urgent());
        let Some(index) = self.encodings.iter().position(|encoding| Some(encoding.priority) == most_urgent) else {
            return self.chat.as_mut().map_or(Poll::Ready(0), |chat| chat.step(budget, &mut self.outbox, context));
        };
        let (id, event) = (self.encodings[index].id, self.encodings[index].step(budget));
        if event.is_last() {
            self.encodings.remove(index);
        }
        self.outbox.push((id, event));
        Poll::Ready(0)
    }

    /// All that has happened since the last call.
    pub fn take_events(&mut self) -> Vec<(RequestId, Event)> {
        std::mem::take(&mut self.outbox)
    }
}

#[cfg(feature = "webgpu")]
impl Runtime {
    /// As [`Runtime::load`], but on the GPU if `wish` and a trial allow it. Should that fail later, the model is read
    /// again for the CPU, and all requests go on: `open` and `progress` are kept for that.
    pub async fn load_placed<R: Reader>(
        open: impl Fn() -> std::io::Result<R> + 'static,
        options: LoadOptions,
        wish: Wish,
        progress: impl FnMut(f32) + 'static,
    ) -> Result<Self, LoadError> {
        let (chat, placed) = crate::placing::load(open, options, wish, progress).await?;
        Ok(Self { chat: Some(chat), placed: Some(placed), ..Self::default() })
    }

    /// Where the chat model runs now, if [`Runtime::load_placed`] loaded it.
    pub fn placement(&self) -> Option<Placement> {
        self.placed.as_ref().map(|placed| placed.placement())
    }

    /// Nothing, unless the chat model is on the GPU.
    pub fn traffic(&self) -> Option<Traffic> {
        self.placed.as_ref()?.traffic()
    }
}
