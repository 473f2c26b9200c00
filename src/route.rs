//! Which view shows. It lives in the URL's fragment, so any static host and any sub-path will do.

use gloo::events::EventListener;
use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::lab::Instrument;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    Compare,
    Characters,
    /// The editor, for a new character if there is no id.
    Character(Option<Id>),
    Profile(Tab),
    Lab(Instrument),
    Workbench,
    SharedWorkbench(String),
    Stage,
    Scenario(Id),
    EditScenario(Id),
    Lessons,
    /// A step of a lesson, from 0.
    Lesson(Id, usize),
    EditLesson(Id),
    Handout(Id),
    /// The class's hand-ins for a lesson, or else for whichever they answer.
    Answers(Option<Id>),
    /// A packed lesson, and a step from 0.
    SharedLesson(String, usize),
    Guide,
    Device,
    /// A set-up that someone shared, packed.
    Share(String),
    SharedScenario(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Facts,
    Memories,
    Rank,
}

impl Route {
    pub fn href(&self) -> String {
        match self {
            Self::Compare => "#/compare".into(),
            Self::Characters => "#/characters".into(),
            Self::Character(id) => format!("#/characters/{}", id.as_ref().map_or("new", Id::as_str)),
            Self::Profile(Tab::Facts) => "#/profile".into(),
            Self::Profile(Tab::Memories) => "#/profile/memories".into(),
            Self::Profile(Tab::Rank) => "#/profile/rank".into(),
            Self::Lab(instrument) => format!("#/lab/{}", instrument.id()),
            Self::Workbench => "#/lab/workbench".into(),
            Self::SharedWorkbench(packed) => format!("#/workbench/{packed}"),
            Self::Stage => "#/stage".into(),
            Self::Scenario(id) => format!("#/stage/{id}"),
            Self::EditScenario(id) => format!("#/stage/{id}/edit"),
            Self::SharedScenario(packed) => format!("#/scenario/{packed}"),
            Self::Lessons => "#/lessons".into(),
            Self::Lesson(id, step) => format!("#/lessons/{id}/{}", step + 1),
            Self::EditLesson(id) => format!("#/lessons/{id}/edit"),
            Self::Handout(id) => format!("#/lessons/{id}/handout"),
            Self::Answers(Some(id)) => format!("#/lessons/{id}/answers"),
            Self::Answers(None) => "#/lessons/answers".into(),
            Self::SharedLesson(packed, 0) => format!("#/lesson/{packed}"),
            Self::SharedLesson(packed, step) => format!("#/lesson/{packed}/{}", step + 1),
            Self::Guide => "#/lessons/guide".into(),
            Self::Device => "#/device".into(),
            Self::Share(packed) => format!("#/share/{packed}"),
        }
    }

    /// The whole URL.
    pub fn address(&self) -> String {
        let page = location().href().unwrap_or_default();
        format!("{}{}", page.split('#').next().unwrap_or_default(), self.href())
    }

    pub fn open(&self) {
        self.open_with("");
    }

    /// `query` starts with a question mark, and has no bearing on which view shows.
    pub fn open_with(&self, query: &str) {
        // This fails only across origins.
        let _ = location().set_hash(&(self.href() + query));
    }

    fn current() -> Self {
        Self::of(&location().hash().unwrap_or_default())
    }

    pub fn of(href: &str) -> Self {
        let step =
            |rest: &[&str]| rest.first().and_then(|step| step.parse::<usize>().ok()).unwrap_or(1).saturating_sub(1);
        match href.split('?').next().unwrap_or_default().split('/').skip(1).collect::<Vec<_>>()[..] {
            ["characters"] => Self::Characters,
            ["characters", "new"] => Self::Character(None),
            ["characters", id] => Self::Character(Some(id.into())),
            ["profile"] => Self::Profile(Tab::Facts),
            ["profile", "memories"] => Self::Profile(Tab::Memories),
            ["profile", "rank"] => Self::Profile(Tab::Rank),
            ["lab", "workbench"] => Self::Workbench,
            ["workbench", packed, ..] => Self::SharedWorkbench(packed.into()),
            ["lab", ref rest @ ..] => {
                Self::Lab(rest.first().and_then(|id| Instrument::find(id)).unwrap_or(Instrument::Personality))
            }
            ["stage"] => Self::Stage,
            ["stage", id] => Self::Scenario(id.into()),
            ["stage", id, "edit"] => Self::EditScenario(id.into()),
            ["scenario", packed, ..] => Self::SharedScenario(packed.into()),
            ["lessons"] => Self::Lessons,
            ["lessons", "guide"] => Self::Guide,
            ["lessons", "answers"] => Self::Answers(None),
            ["lessons", id, "answers"] => Self::Answers(Some(id.into())),
            ["lessons", id, "edit"] => Self::EditLesson(id.into()),
            ["lessons", id, "handout"] => Self::Handout(id.into()),
            ["lessons", id, ref rest @ ..] => Self::Lesson(id.into(), step(rest)),
            ["lesson", packed, ref rest @ ..] => Self::SharedLesson(packed.into(), step(rest)),
            ["device"] => Self::Device,
            ["share", packed, ..] => Self::Share(packed.into()),
            _ => Self::Compare,
        }
    }

    pub fn follow() -> Memo<Self> {
        let route = RwSignal::new(Self::current());
        EventListener::new(&window(), "hashchange", move |_| route.set(Self::current())).forget();
        Memo::new(move |_| route.get())
    }
}
