//! Replies that have been written already, so that a stopped run can go on. They are filed by
//! prompt and sampling; after a change to the engine's arithmetic, delete `target/eval`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use futures::StreamExt;
use twofold_core::Id;
use twofold_interface::{Engine, Event, Message, Priority, Request, Sampling};

pub struct Journal {
    replies: RefCell<HashMap<Id, String>>,
    file: File,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = File::options().create(true).append(true).open(path)?;
        // A line that was cut short is simply done again.
        let replies =
            fs::read(path)?.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok(Self { replies: RefCell::new(replies), file })
    }

    pub async fn reply(&self, engine: &impl Engine, messages: Vec<Message>, sampling: Sampling) -> Result<String> {
        let key = Id::of(&(&messages, sampling));
        if let Some(reply) = self.replies.borrow().get(&key) {
            return Ok(reply.clone());
        }
        let (mut events, mut reply) = (
            engine.submit(Request::Generate { slot: "eval".into(), messages, sampling }, Priority::Interactive),
            String::new(),
        );
        while let Some(event) = events.next().await {
            match event {
                Event::Text(text) => reply.push_str(&text),
                Event::Failed(error) => return Err(error.into()),
                _ => {}
            }
        }
        write!(&self.file, "\n{}", serde_json::to_string(&(&key, &reply))?)?;
        self.replies.borrow_mut().insert(key, reply.clone());
        Ok(reply)
    }
}
