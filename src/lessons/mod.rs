//! Lessons: following one, writing one, and seeing what the class made of it.

mod answers;
mod author;
mod bar;
mod classroom;
mod desk;
mod editor;
mod guide;
mod hand_in;
mod handout;
mod inbox;
mod list;
mod notebook;
mod parts;
mod sharing;
mod shelf;
mod step_form;

pub use answers::Answers;
pub use author::{Author, AuthorBar};
pub use bar::LessonBar;
pub use classroom::Classroom;
pub use editor::LessonEditor;
pub use guide::Guide;
pub use handout::Handout;
pub use inbox::Inbox;
pub use list::Lessons;
pub use sharing::{LessonLink, SharedLesson};
