//! Form controls for the fields of a JSON document, which keeps all that the form does not show.

use std::sync::Arc;

use leptos::prelude::*;
use serde_json::Value;
use twofold_core::base::loose::{Loose, spelled};

use crate::undo::Undos;
use crate::widgets::fields::{self, Binding, button, live, row};

type Reader = Arc<dyn Fn(&mut dyn FnMut(&Value)) + Send + Sync>;
type Writer = Arc<dyn Fn(&mut dyn FnMut(&mut Value)) + Send + Sync>;

/// A place in a document.
#[derive(Clone)]
pub struct Place {
    read: Reader,
    write: Writer,
    pointer: String,
}

impl Place {
    pub fn within<T: Send + Sync + 'static>(
        signal: RwSignal<T>,
        get: fn(&T) -> &Value,
        get_mut: fn(&mut T) -> &mut Value,
    ) -> Self {
        Self {
            read: Arc::new(move |look| _ = signal.try_with(|whole| look(get(whole)))),
            write: Arc::new(move |change| signal.update(|whole| change(get_mut(whole)))),
            pointer: String::new(),
        }
    }

    pub fn of(document: RwSignal<Value>) -> Self {
        Self::within(document, |document| document, |document| document)
    }

    pub fn at(&self, path: &str) -> Self {
        Self { pointer: format!("{}/{path}", self.pointer), ..self.clone() }
    }

    pub fn parent(&self) -> Self {
        Self { pointer: self.pointer.rsplit_once('/').map_or("", |(parent, _)| parent).into(), ..self.clone() }
    }

    pub fn with<R: Default>(&self, look: impl Fn(&Value) -> R) -> R {
        let mut found = R::default();
        (self.read)(&mut |document| found = look(document.at(&self.pointer)));
        found
    }

    pub fn get(&self) -> Value {
        self.with(Value::clone)
    }

    pub fn set(&self, value: Value) {
        (self.write)(&mut |document| *document.place(&self.pointer) = value.clone());
    }

    pub fn binding(&self, show: fn(&Value) -> String, read: fn(String) -> Value) -> Binding<String> {
        let (source, target) = (self.clone(), self.clone());
        Binding::new(move || source.with(show), move |text| target.set(read(text)))
    }

    pub fn text(&self, label: &str, hint: &str, rows: u32) -> AnyView {
        fields::text(label, hint, rows, self.binding(spelled, Value::from))
    }

    /// Left empty, it is null.
    pub fn number(&self, label: &str, hint: &str) -> AnyView {
        let (source, target) = (self.clone(), self.clone());
        let get = move || source.with(|value| Some(value.number()? as i64));
        fields::number(label, hint, Binding::new(get, move |number: Option<i64>| target.set(number.into())))
    }

    /// A list, typed with commas.
    pub fn words(&self, label: &str, hint: &str) -> AnyView {
        let read = |text: String| twofold_core::domain::lore::split_keys(&text).into();
        fields::text(label, hint, 1, self.binding(|list| list.words().join(", "), read))
    }

    pub fn check(&self, label: &str) -> AnyView {
        let (source, target) = (self.clone(), self.clone());
        fields::check(
            label,
            Binding::new(move || source.with(|flag| flag.flag() == Some(true)), move |flag| target.set(flag.into())),
        )
    }

    pub fn select(&self, label: &str, options: &[(&str, &str)]) -> AnyView {
        let options = options.iter().map(|&(value, label)| (value.into(), label.into())).collect();
        fields::select(label, options, self.binding(spelled, Value::from))
    }

    pub fn change_list(&self, change: impl FnOnce(&mut Vec<Value>)) {
        let mut items = untrack(|| self.get()).items().to_vec();
        change(&mut items);
        self.set(items.into());
    }

    /// A list whose items can be added and removed. `item` gets each one's place, and its number from 1.
    pub fn list(&self, noun: &'static str, blank: Value, item: fn(Place, usize) -> AnyView) -> AnyView {
        /// Drawing thousands of items at once would stall the page.
        const PAGE: usize = 25;
        let (list, shown) = (self.clone(), RwSignal::new(PAGE));
        let length = Memo::new(move |_| list.with(|list| list.items().len()));
        let (list, undos) = (self.clone(), Undos::get());
        live(move || {
            let draw = |index: usize| {
                let owner = list.clone();
                let remove = button(&format!("Remove {noun} {}", index + 1), "quiet", move || {
                    let (owner, mut removed) = (owner.clone(), Value::Null);
                    owner.change_list(|items| removed = items.remove(index));
                    let put_back = move || owner.change_list(|items| items.insert(index.min(items.len()), removed));
                    undos.offer_in_view(&format!("Removed {noun} {}", index + 1), put_back);
                });
                row("item", vec![untrack(|| item(list.at(&index.to_string()), index + 1)), remove])
            };
            let (owner, blank) = (list.clone(), blank.clone());
            let last = match length.get().saturating_sub(shown.get()) {
                0 => button(&format!("Add {noun}"), "", move || {
                    *shown.write() += 1;
                    owner.change_list(|items| items.push(blank.clone()));
                }),
                hidden => button(&format!("Show more ({hidden})"), "", move || *shown.write() += 4 * PAGE),
            };
            (0..length.get().min(shown.get())).map(draw).chain([row("actions", vec![last])]).collect()
        })
    }
}
