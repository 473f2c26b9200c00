//! The page's end of the worker.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::{Rc, Weak};

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use gloo::events::EventListener;
use gloo::timers::callback::Interval;
use twofold_interface::wire::{Command, DeviceReport, Report, RequestId};
use twofold_interface::{AddOnRequest, Engine, EngineError, Event, Events, LoadError, Priority, Request};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, ErrorEvent, MessageEvent, Worker, WorkerOptions, WorkerType};

/// A busy worker reports several times a second. One that the browser has killed says nothing at all.
const MOST_SILENT_SECONDS: u32 = 30;
/// A GPU's driver may be slow to compile the kernels, or hang.
const MOST_TRIAL_SECONDS: u32 = 150;

/// The file of the add-on of that name, if there is one.
pub type Finder = Box<dyn Fn(String) -> LocalBoxFuture<'static, Result<Option<Blob>, LoadError>>>;

type Waiter = oneshot::Sender<Result<(), LoadError>>;

/// Anything that a worker says.
pub enum News {
    Report(Report),
    Device(DeviceReport),
}

impl News {
    fn read(json: &str) -> Self {
        (serde_json::from_str(json).map(Self::Report))
            .or_else(|error| serde_json::from_str(json).map(Self::Device).map_err(|_| error))
            .unwrap_or_else(|error| Self::crash(format!("it sent a garbled message ({error})")))
    }

    fn crash(cause: String) -> Self {
        Self::Report(Report::Crashed(cause))
    }
}

struct Inner {
    worker: Worker,
    inboxes: RefCell<HashMap<RequestId, UnboundedSender<Event>>>,
    next_id: Cell<RequestId>,
    add_ons: RefCell<HashSet<String>>,
    finder: Finder,
    /// Who waits for which name to be attached.
    attaching: RefCell<Vec<(String, Waiter)>>,
    reports: UnboundedSender<News>,
    silent_seconds: Cell<u32>,
    is_trying_gpu: Cell<bool>,
    /// Why the worker is gone, once it is.
    ended: RefCell<Option<EngineError>>,
    _listeners: ([EventListener; 2], Interval),
}

#[derive(Clone)]
pub struct Client(Rc<Inner>);

impl Client {
    /// The receiver gets every report. Events reach their requests, and only failures stay in it.
    pub fn start(url: &str, name: &str, finder: Finder) -> Result<(Self, UnboundedReceiver<News>), JsValue> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        options.set_name(name);
        let worker = Worker::new_with_options(url, &options)?;
        let (reports, receiver) = unbounded();
        let inner = Rc::new_cyclic(|inner: &Weak<Inner>| {
            let listen = |name, report: fn(&web_sys::Event) -> News| {
                let inner = inner.clone();
                EventListener::new(&worker, name, move |event| {
                    inner.upgrade().iter().for_each(|inner| inner.receive(report(event)))
                })
            };
            let on_message = listen("message", |event| {
                News::read(&event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default())
            });
            let on_error = listen("error", |event| {
                News::crash(event.dyn_ref().map_or("its script could not be fetched".into(), ErrorEvent::message))
            });
            let watched = inner.clone();
            let watchdog =
                Interval::new(1000, move || watched.upgrade().iter().for_each(|inner| inner.count_silence()));
            Inner {
                worker: worker.clone(),
                inboxes: RefCell::default(),
                next_id: Cell::new(0),
                add_ons: RefCell::default(),
                finder,
                attaching: RefCell::default(),
                reports,
                silent_seconds: Cell::new(0),
                is_trying_gpu: Cell::new(false),
                ended: RefCell::new(None),
                _listeners: ([on_message, on_error], watchdog),
            }
        });
        Ok((Self(inner), receiver))
    }

    pub fn load(&self, chat: &Blob, embedder: &Blob, may_use_gpu: bool) {
        self.0.is_trying_gpu.set(may_use_gpu);
        self.0.send(&Command::Load { stock: false }, &[chat, embedder]);
    }

    /// The worker answers with [`Report::Attached`].
    pub fn send_add_on(&self, name: &str, file: &Blob) {
        self.0.send(&Command::Attach { name: name.into() }, &[file]);
    }

    /// A name always has the same file, and attaching it again would empty its cache.
    async fn attach_once(&self, name: &str, file: &Blob) -> Result<(), LoadError> {
        let gone = || LoadError::Unreadable("the model has stopped".into());
        if self.0.ended.borrow().is_some() {
            return Err(gone());
        } else if self.has_add_on(name) {
            return Ok(());
        }
        let (waiter, answer) = oneshot::channel();
        let is_first = self.0.attaching.borrow().iter().all(|(own, _)| own != name);
        self.0.attaching.borrow_mut().push((name.into(), waiter));
        if is_first {
            self.send_add_on(name, file);
        }
        answer.await.map_err(|_| gone())?
    }

    fn open(&self, command: impl FnOnce(RequestId) -> Command) -> Events {
        if let Some(error) = self.0.ended.borrow().clone() {
            return futures::stream::iter([Event::Failed(error)]).boxed_local();
        }
        let (id, (inbox, events)) = (self.0.next_id.replace(self.0.next_id.get() + 1), unbounded());
        self.0.inboxes.borrow_mut().insert(id, inbox);
        self.0.send(&command(id), &[]);
        let guard = CancelOnDrop(self.clone(), id);
        events.inspect(move |_| _ = &guard).boxed_local()
    }

    /// Ends the worker, which is the only way to give its memory back.
    pub fn close(&self) {
        self.0.end(EngineError::Unloaded);
    }
}

impl Inner {
    fn send(&self, command: &Command, blobs: &[&Blob]) {
        let json = JsValue::from(serde_json::to_string(command).expect("commands are plain data"));
        let message: js_sys::Array = std::iter::once(&json).chain(blobs.iter().map(|blob| blob.as_ref())).collect();
        if let Err(error) = self.worker.post_message(&message) {
            self.receive(News::crash(crate::browser::describe(error)));
        }
    }

    fn receive(&self, mut report: News) {
        self.silent_seconds.set(0);
        match &mut report {
            News::Report(Report::Events { events, .. }) => {
                let failures = events.iter().filter(|(_, event)| matches!(event, Event::Failed(_))).cloned().collect();
                std::mem::replace(events, failures).into_iter().for_each(|(id, event)| self.deliver(id, event));
            }
            News::Report(Report::Attached { name, result }) => {
                self.add_ons.borrow_mut().extend(result.is_ok().then(|| name.clone()));
                for (_, waiter) in self.attaching.borrow_mut().extract_if(.., |(own, _)| own == name) {
                    // It may have stopped waiting.
                    let _ = waiter.send(result.clone());
                }
            }
            News::Report(Report::Loaded(_)) => self.is_trying_gpu.set(false),
            News::Report(Report::Crashed(cause)) => self.end(EngineError::Crashed(cause.clone())),
            _ => {}
        }
        // Nobody listens once the model has been replaced.
        let _ = self.reports.unbounded_send(report);
    }

    fn deliver(&self, id: RequestId, event: Event) {
        let mut inboxes = self.inboxes.borrow_mut();
        let inbox = if event.is_last() { inboxes.remove(&id) } else { inboxes.get(&id).cloned() };
        // A cancelled request's last events have nowhere to go.
        let _ = inbox.map(|inbox| inbox.unbounded_send(event));
    }

    /// Counts ticks, not time, so that a sleeping laptop is not taken for a dead worker.
    fn count_silence(&self) {
        let is_idle = self.inboxes.borrow().is_empty() && !self.is_trying_gpu.get();
        self.silent_seconds.set(if is_idle { 0 } else { self.silent_seconds.get() + 1 });
        if self.silent_seconds.get() > if self.is_trying_gpu.get() { MOST_TRIAL_SECONDS } else { MOST_SILENT_SECONDS } {
            self.receive(News::crash("it stopped answering".into()));
        }
    }

    fn end(&self, error: EngineError) {
        self.worker.terminate();
        let open: Vec<_> = self.inboxes.borrow().keys().copied().collect();
        open.into_iter().for_each(|id| self.deliver(id, Event::Failed(error.clone())));
        self.attaching.take();
        self.ended.borrow_mut().get_or_insert(error);
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

pub fn as_blob(bytes: &[u8]) -> Result<Blob, LoadError> {
    crate::files::blob(bytes).map_err(|_| LoadError::OutOfMemory)
}

struct CancelOnDrop(Client, RequestId);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let Self(Client(inner), id) = self;
        if inner.inboxes.borrow_mut().remove(id).is_some() {
            inner.send(&Command::Cancel { id: *id }, &[]);
        }
    }
}

impl Engine for Client {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        self.open(|id| Command::Submit { id, request, priority })
    }

    fn has_add_on(&self, name: &str) -> bool {
        self.0.add_ons.borrow().contains(name)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, priority: Priority) -> Events {
        self.open(|id| Command::SubmitToAddOn { id, request, priority })
    }

    async fn attach(&self, name: &str, file: Vec<u8>) -> Result<(), LoadError> {
        self.attach_once(name, &as_blob(&file)?).await
    }

    async fn provide(&self, name: &str) -> Result<bool, LoadError> {
        if self.has_add_on(name) {
            return Ok(true);
        }
        let Some(file) = (self.0.finder)(name.into()).await? else { return Ok(false) };
        self.attach_once(name, &file).await.map(|()| true)
    }
}
