//! What an editor holds that is not saved yet. It outlasts a visit to another view, but not the tab.

use std::any::Any;
use std::sync::Arc;

use leptos::prelude::*;
use twofold_core::Id;

use crate::route::Route;
use crate::workspace::Workspace;

#[derive(Clone)]
struct Draft {
    editor: Route,
    /// The profile whose facts it holds, and under which alone it shows.
    owner: Option<Id>,
    /// An `ArcRwSignal`, which belongs to no view.
    signal: Arc<dyn Any + Send + Sync>,
    is_changed: Arc<dyn Fn() -> bool + Send + Sync>,
}

#[derive(Clone, Copy)]
pub struct Drafts {
    workspace: Workspace,
    all: RwSignal<Vec<Draft>>,
}

impl Drafts {
    pub fn new(workspace: Workspace) -> Self {
        let drafts = Self { workspace, all: RwSignal::default() };
        workspace.on_profile_change(move || drafts.all.write().retain(|draft| drafts.is_shown(draft)));
        // The browser then asks first. Without a database, as after erasing everything, no answer would save anything.
        window_event_listener(leptos::ev::beforeunload, move |event| {
            let is_at_risk = untrack(|| !drafts.unsaved().is_empty() || workspace.storage.has_unsaved_changes());
            if is_at_risk && workspace.storage.database().is_some() {
                event.prevent_default();
            }
        });
        drafts
    }

    pub fn get() -> Self {
        expect_context()
    }

    fn is_shown(self, draft: &Draft) -> bool {
        draft.owner.as_ref().is_none_or(|owner| *owner == self.workspace.profile.read_untracked().id)
    }

    /// What was left unsaved in `editor`, or else `start`. An editor can keep one value of each type.
    pub fn open<T>(self, editor: &Route, owner: Option<Id>, start: T) -> RwSignal<T>
    where
        T: Clone + PartialEq + Send + Sync + 'static,
    {
        let is_own = |draft: &Draft| draft.editor == *editor && draft.signal.is::<ArcRwSignal<T>>();
        let mut all = self.all.write();
        all.retain(|draft| !is_own(draft) || self.is_shown(draft) && untrack(|| (draft.is_changed)()));
        let left = all.iter().filter(|draft| is_own(draft)).find_map(|draft| draft.signal.downcast_ref().cloned());
        RwSignal::from(left.unwrap_or_else(|| {
            let signal = ArcRwSignal::new(start.clone());
            let watched = signal.clone();
            let is_changed = Arc::new(move || *watched.read() != start);
            all.push(Draft { editor: editor.clone(), owner, signal: Arc::new(signal.clone()), is_changed });
            signal
        }))
    }

    /// It was saved, or is not wanted.
    pub fn close(self, editor: &Route) {
        self.all.write().retain(|draft| draft.editor != *editor);
    }

    /// Closes `editor`, and opens the view that it is given.
    pub fn exit(self, editor: Route) -> impl Fn(Route) + Copy + Send + Sync {
        let editor = StoredValue::new(editor);
        move |next| {
            self.close(&editor.read_value());
            next.open();
        }
    }

    /// The editors that hold changes.
    pub fn unsaved(self) -> Vec<Route> {
        let all = self.all.read();
        let mut editors: Vec<_> =
            all.iter().filter(|draft| (draft.is_changed)()).map(|draft| draft.editor.clone()).collect();
        editors.sort_by_key(Route::href);
        editors.dedup();
        editors
    }
}
