//! An engine that remembers its answers, so that a stopped run can go on. They are filed by
//! request; after a change to the engine's arithmetic, delete `target/eval`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use futures::StreamExt;
use twofold_core::Id;
use twofold_engine::LocalEngine;
use twofold_interface::{AddOnRequest, Engine, Event, Events, LoadError, Priority, Request};

#[derive(Clone)]
pub struct Journal {
    engine: LocalEngine,
    /// The hash of the adapters and vectors, so that a retrained one gets no answer of the old.
    adapter: Id,
    hidden: Vec<&'static str>,
    answers: Rc<RefCell<HashMap<Id, Vec<Event>>>>,
    file: Rc<File>,
}

impl Journal {
    pub fn open(engine: LocalEngine, adapter: Id, path: &Path) -> Result<Self> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = File::options().create(true).append(true).open(path)?;
        // A line that was cut short is simply done again.
        let answers =
            fs::read(path)?.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok(Self { engine, adapter, hidden: Vec::new(), answers: Rc::new(RefCell::new(answers)), file: Rc::new(file) })
    }

    /// As if those add-ons were not attached.
    pub fn without(&self, add_ons: impl IntoIterator<Item = &'static str>) -> Self {
        Self { hidden: self.hidden.iter().copied().chain(add_ons).collect(), ..self.clone() }
    }

    fn noted(&self, key: Id, submit: impl FnOnce() -> Events) -> Events {
        if let Some(events) = self.answers.borrow().get(&key) {
            return futures::stream::iter(events.clone()).boxed_local();
        }
        let (answers, file, mut events) = (Rc::clone(&self.answers), Rc::clone(&self.file), Vec::new());
        let note = move |event: &Event| {
            events.extend((!matches!(event, Event::Reading { .. })).then(|| event.clone()));
            if matches!(event, Event::Generated { .. } | Event::Scored(_) | Event::Alternatives(_)) {
                let line = format!("\n{}", serde_json::json!([key, events]));
                // An answer that cannot be noted is only worked out again.
                let _ = file.as_ref().write_all(line.as_bytes());
                answers.borrow_mut().insert(key.clone(), events.clone());
            }
        };
        submit().inspect(note).boxed_local()
    }
}

impl Engine for Journal {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        self.noted(Id::of(&request), || self.engine.submit(request, priority))
    }

    fn has_add_on(&self, name: &str) -> bool {
        self.engine.has_add_on(name) && !self.hidden.contains(&name)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, priority: Priority) -> Events {
        self.noted(Id::of(&(&self.adapter, &request)), || self.engine.submit_to_add_on(request, priority))
    }

    async fn attach(&self, name: &str, file: Vec<u8>) -> Result<(), LoadError> {
        self.engine.attach(name, file).await
    }
}
