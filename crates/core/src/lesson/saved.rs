//! A lesson in the library. One that is being written names the library's things, so it follows their changes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::file::{FORMAT, VERSION};
use super::{Lesson, Sort, rename};
use crate::base::loose::Loose;
use crate::base::record::Stored;
use crate::base::{Id, Time};
use crate::domain::maker::Maker;
use crate::domain::settings::{BASE_PROMPT, Options};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedLesson {
    /// Two editions of one lesson differ in this, and share the id in their files.
    pub id: Id,
    /// It may be unfinished.
    pub file: Value,
    pub added: Time,
    /// It lives in memory only.
    #[serde(skip)]
    pub is_guests: bool,
}

impl SavedLesson {
    pub fn new(file: Value, maker: &Maker, added: Time) -> Self {
        Self { id: Id::random(), file, added, is_guests: maker.is_guest }
    }

    pub fn blank(maker: &Maker, added: Time) -> Self {
        Self::new(
            json!({ "format": FORMAT, "version": VERSION, "id": Id::random(), "title": "My lesson", "steps": [] }),
            maker,
            added,
        )
    }

    /// Another lesson, whose hand-ins are not mixed with those of `lesson`.
    pub fn copy_of(lesson: &Lesson, maker: &Maker, added: Time) -> Self {
        let mut file = lesson.file().clone();
        (file["id"], file["title"]) = (json!(Id::random()), json!(format!("{} (copy)", lesson.title)));
        Self::new(file, maker, added)
    }

    pub fn title(&self) -> &str {
        Some(self.file["title"].text().trim()).filter(|title| !title.is_empty()).unwrap_or("Untitled")
    }

    /// [`Lesson::id`], even while it cannot run.
    pub fn lesson_id(&self) -> Id {
        self.file["id"].text().into()
    }

    /// Whether a step names this character, profile or scenario of the library.
    pub fn names(&self, id: &Id) -> bool {
        let mut refuse = |_, name: &str| if name == id.as_str() { Err(()) } else { Ok(name.into()) };
        self.file["steps"].items().iter().any(|step| rename(&mut step.clone(), &mut refuse).is_err())
    }

    /// Whether it holds characters, profiles or scenarios of its own, as one that was sent does.
    pub fn carries_things(&self) -> bool {
        Sort::ALL.iter().any(|sort| !self.file[sort.field()].is_null())
    }
}

impl Stored for SavedLesson {
    const KIND: &'static str = "lessons";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        !self.is_guests
    }
}

/// The `compare` field of a step that repeats this set-up.
pub fn step_of_compare(character: &Id, message: &str, Options { settings, panes, base_prompt }: &Options) -> Value {
    json!({
        "character": character,
        "panes": panes,
        "message": message,
        "method": settings.method(),
        "guard": settings.has_guard,
        "settings": settings,
        "base_prompt": Some(base_prompt).filter(|own| *own != BASE_PROMPT),
    })
}
