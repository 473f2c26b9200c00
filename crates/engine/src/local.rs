//! The engine in this process: whoever waits for an event does the work.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Once;
use std::task::{Context, Poll};

use futures::Stream;
use twofold_interface::wire::RequestId;
use twofold_interface::{AddOnRequest, Engine, Event, Events, LoadError, Priority, Request};

use crate::{MOST_STEP_TOKENS, Runtime, lend_thread};

/// Beyond this, memory bandwidth is the limit.
const MOST_THREADS: usize = 8;

/// Lends the pool a thread for each further core, once.
pub fn start_threads() {
    static THREADS: Once = Once::new();
    THREADS.call_once(|| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS) {
            std::thread::spawn(|| lend_thread());
        }
    });
}

struct Shared {
    runtime: Runtime,
    inboxes: HashMap<RequestId, VecDeque<Event>>,
    next_id: RequestId,
}

#[derive(Clone)]
pub struct LocalEngine(Rc<RefCell<Shared>>);

impl LocalEngine {
    pub fn new(runtime: Runtime) -> Self {
        start_threads();
        Self(Rc::new(RefCell::new(Shared { runtime, inboxes: HashMap::new(), next_id: 0 })))
    }

    fn open(&self, submit: impl FnOnce(&mut Runtime, RequestId)) -> Events {
        let mut shared = self.0.borrow_mut();
        shared.next_id += 1;
        let id = shared.next_id;
        shared.inboxes.insert(id, VecDeque::new());
        submit(&mut shared.runtime, id);
        Box::pin(Subscription { shared: Rc::clone(&self.0), id, has_yielded: false })
    }
}

impl Engine for LocalEngine {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        self.open(|runtime, id| runtime.submit(id, request, priority))
    }

    fn has_add_on(&self, name: &str) -> bool {
        self.0.borrow().runtime.has_add_on(name)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, priority: Priority) -> Events {
        self.open(|runtime, id| runtime.submit_to_add_on(id, request, priority))
    }

    async fn attach(&self, name: &str, file: Vec<u8>) -> Result<(), LoadError> {
        self.0.borrow_mut().runtime.attach(name, &mut std::io::Cursor::new(file))
    }
}

struct Subscription {
    shared: Rc<RefCell<Shared>>,
    id: RequestId,
    has_yielded: bool,
}

impl Stream for Subscription {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Event>> {
        let (shared, id) = (Rc::clone(&self.shared), self.id);
        let Shared { runtime, inboxes, .. } = &mut *shared.borrow_mut();
        let Some(inbox) = inboxes.get(&id) else { return Poll::Ready(None) };
        // Yielding before each step lets the caller's other futures submit, and so join the batch.
        if inbox.is_empty() && std::mem::take(&mut self.has_yielded) {
            runtime.step(MOST_STEP_TOKENS);
        }
        for (id, event) in runtime.take_events() {
            inboxes.entry(id).and_modify(|inbox| inbox.push_back(event));
        }
        let Some(event) = inboxes.get_mut(&id).and_then(VecDeque::pop_front) else {
            self.has_yielded = true;
            context.waker().wake_by_ref();
            return Poll::Pending;
        };
        if event.is_last() {
            inboxes.remove(&id);
        }
        Poll::Ready(Some(event))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut shared = self.shared.borrow_mut();
        if shared.inboxes.remove(&self.id).is_some() {
            shared.runtime.cancel(self.id);
        }
    }
}
