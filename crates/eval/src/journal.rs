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
use twofold_interface::{Engine, Event, Events, Priority, Request};

pub struct Journal {
    engine: LocalEngine,
    answers: Rc<RefCell<HashMap<Id, Vec<Event>>>>,
    file: Rc<File>,
}

impl Journal {
    pub fn open(engine: LocalEngine, path: &Path) -> Result<Self> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = File::options().create(true).append(true).open(path)?;
        // A line that was cut short is simply done again.
        let answers =
            fs::read(path)?.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok(Self { engine, answers: Rc::new(RefCell::new(answers)), file: Rc::new(file) })
    }
}

impl Engine for Journal {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        let key = Id::of(&request);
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
        self.engine.submit(request, priority).inspect(note).boxed_local()
    }
}
