//! What a lesson and presenter mode do: set the user's own things aside, and set up each step's view.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::preferences::{Class, Preferences};
use twofold_core::domain::profile::{CLASS, GUEST};
use twofold_core::lesson::Work;

use super::Author;
use super::desk::DeskKeeper;
use super::shelf::{self, Place, Shelved};
use crate::compare::Chat;
use crate::drafts::Drafts;
use crate::lab::Lab;
use crate::route::Route;
use crate::stage::Director;
use crate::workspace::Workspace;

/// Follows a view's address, so that each step has a place of its own in the browser's history.
const STEP: &str = "?lesson=";

fn query(place: &Place) -> String {
    format!("{STEP}{}/{}", place.shelved.id, place.index + 1)
}

#[derive(Clone, Copy)]
pub struct Classroom {
    workspace: Workspace,
    drafts: Drafts,
    chat: Chat,
    lab: Lab,
    director: Director,
    author: Author,
    desk: DeskKeeper,
    pub class: Memo<Option<Class>>,
    /// The step that the class is at, or why that cannot show. Nothing outside a lesson.
    pub place: Memo<Option<Result<Place, String>>>,
}

impl Classroom {
    pub fn new(workspace: Workspace, drafts: Drafts, chat: Chat, lab: Lab, director: Director, author: Author) -> Self {
        let class = Memo::new(move |_| workspace.preferences.read().class.clone());
        let place = Memo::new(move |_| {
            let (id, index) = class.get()?.step?;
            Some(
                shelf::open(workspace, &id)
                    .and_then(|own| Place::new(workspace, own, index).ok_or("This step has been removed.".into())),
            )
        });
        let classroom =
            Self { workspace, drafts, chat, lab, director, author, desk: DeskKeeper::new(workspace), class, place };
        crate::browser::mark_body("data-presenting", move || classroom.is_presenting().then_some(""));
        // A reload has to set the step up before its view is drawn.
        untrack(|| classroom.follow_address());
        untrack(|| classroom.follow());
        Effect::new(move || classroom.follow());
        // The browser then asks first.
        window_event_listener(leptos::ev::beforeunload, move |event| {
            let is_guests = |work: &Work| work.profile.as_str() == GUEST && work.is_begun();
            let (answers, lessons) =
                (workspace.answers.items.read_untracked(), workspace.lessons.items.read_untracked());
            let is_at_risk = answers.iter().any(is_guests) || lessons.iter().any(|lesson| lesson.is_guests);
            if is_at_risk && workspace.storage.database().is_some() {
                event.prevent_default();
            }
        });
        window_event_listener(leptos::ev::hashchange, move |_| classroom.follow_address());
        classroom
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_presenting(self) -> bool {
        self.class.read().as_ref().is_some_and(|class| class.is_presenting)
    }

    pub fn step(self) -> Option<Place> {
        self.place.get()?.ok()
    }

    fn follow_address(self) {
        let named = || {
            let address = location().hash().ok()?;
            let (id, number) = address.split_once(STEP)?.1.split_once('/')?;
            Place::new(
                self.workspace,
                shelf::open(self.workspace, &id.into()).ok()?,
                number.parse::<usize>().ok()?.checked_sub(1)?,
            )
        };
        untrack(named)
            .filter(|place| Some(place) != untrack(|| self.step()).as_ref())
            .into_iter()
            .for_each(|place| self.enter(place));
    }

    /// Another tab may have turned the step, or edited it.
    fn follow(self) {
        match self.step() {
            place if place.as_ref().map(Place::key) == self.desk.place().as_ref().map(Place::key) => {}
            Some(place) => untrack(|| {
                self.set_up(&place);
                if location().hash().is_ok_and(|address| address.contains(STEP)) {
                    // This fails only across origins.
                    let _ = location().replace(&(place.route().href() + &query(&place)));
                }
            }),
            None => untrack(|| self.clear()),
        }
    }

    fn change(self, change: impl Fn(&mut Class) + 'static) {
        let conversation = Id::random();
        self.workspace.prefer(move |preferences| change(preferences.begin_class(conversation.clone())));
        if self.class.read_untracked().as_ref().is_some_and(|class| !class.is_presenting && class.step.is_none()) {
            self.workspace.prefer(Preferences::end_class);
        }
    }

    pub fn present(self, is_on: bool) {
        self.change(move |class| class.is_presenting = is_on);
    }

    /// Whether the lesson that shows is the one that is being written.
    pub fn is_preview(self) -> bool {
        let lesson = self.class.get().and_then(|class| class.step).map(|(id, _)| id);
        lesson.is_some() && lesson == self.author.lesson()
    }

    pub fn end_lesson(self) {
        let next =
            untrack(|| self.author.lesson().filter(|_| self.is_preview())).map_or(Route::Lessons, Route::EditLesson);
        self.leave();
        next.open();
    }

    /// Ends the lesson, if one is going on, and stays in the view.
    pub fn leave(self) {
        if self.place.read_untracked().is_some() {
            drop(self.drafts.take_those_of(&CLASS.into()));
            self.clear();
            self.change(|class| class.step = None);
        }
    }

    /// Past the last step, the lesson ends.
    pub fn go_to(self, shelved: Shelved, index: usize) {
        let Some(place) = untrack(|| Place::new(self.workspace, shelved, index)) else { return self.end_lesson() };
        self.enter(place.clone());
        place.route().open_with(&query(&place));
    }

    pub fn turn(self, is_forward: bool) {
        if let Some(Place { shelved, index, .. }) =
            untrack(|| self.step()).filter(|place| is_forward || place.index > 0)
        {
            self.go_to(shelved, if is_forward { index + 1 } else { index - 1 });
        }
    }

    /// What was typed or run for one step is no part of the next. An editor keeps its changes, for a step back.
    fn clear(self) {
        self.chat.stop();
        self.lab.task.stop();
        self.director.pause();
        self.desk.clear();
        self.drafts.drop_texts_of(&CLASS.into());
        self.workspace.undos.drop_those_of(&CLASS.into());
    }

    fn enter(self, place: Place) {
        let step = (place.shelved.id.clone(), place.index);
        self.change(move |class| class.step = Some(step.clone()));
        untrack(|| self.set_up(&place));
    }

    fn set_up(self, place: &Place) {
        self.clear();
        let (step, conversation) = (place.step(), Id::random());
        let (options, character) = (step.options(), step.compare.as_ref().map(|question| question.character.clone()));
        self.workspace.prefer(move |preferences| {
            preferences.borrow_options(options.clone());
            preferences.conversation = conversation.clone();
            character.iter().for_each(|character| preferences.character = character.clone());
        });
        if let Some((instrument, setup)) = step.lab.as_ref().and_then(|trial| trial.resolve()) {
            self.lab.set_up(instrument, setup);
        }
        self.desk.lay(place);
        if let Some(question) = step.compare.as_ref().filter(|_| self.workspace.conversation.read().turns.is_empty()) {
            self.chat.set_message(question.message.clone());
        }
        if let Some(scenario) = step.stage.as_ref().and_then(|id| place.lesson().scenario(id)) {
            match self.director.runs_of(scenario).into_iter().next() {
                Some(run) => self.director.show(run),
                None => self.director.prepare(scenario, None, None),
            }
        }
    }

    /// Does what the step's own view would do at the press of its main button.
    pub fn attempt(self, route: &Route) {
        match *route {
            Route::Compare => self.send(),
            Route::Lab(instrument) => self.lab.start(instrument),
            Route::Scenario(_) => self.director.go(true),
            _ => crate::browser::press(".tries"),
        }
        // On a small screen, the result or the offer of a model is far below a set-up.
        request_animation_frame(|| crate::browser::reveal(".bench > .form, .performance, .studio .welcome"));
    }

    /// With nothing in the box, the last message is answered again, or else the step's own is put back.
    fn send(self) {
        let last = self.workspace.conversation.read_untracked().last_turn().map(|last| last.id.clone());
        let question = untrack(|| self.step()).and_then(|place| place.step().compare.clone());
        match (untrack(|| self.chat.message()).is_empty(), last, question) {
            (true, Some(last), _) => return self.chat.again(last),
            (true, None, Some(question)) => self.chat.set_message(question.message),
            _ => {}
        }
        self.chat.send();
    }
}
