//! A draft's vector and adapter: making, opening, exporting and removing them.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_catalogue::CATALOGUE;
use twofold_core::asking::contrast::Contrast;
use twofold_core::base::text::{file_stem, shorten};
use twofold_core::domain::character::carrying::Carried;
use twofold_core::domain::character::{Character, Kind};
use twofold_core::domain::opening::Opening;
use twofold_core::domain::way::Way;
use twofold_core::formats::add_on_file::{AddOn, MOST_SOURCE_BYTES};
use web_sys::File;

use super::library::NewFiles;
use crate::browser::Task;
use crate::files;
use crate::model::{Client, Models};
use crate::widgets::fields::{self, Binding, button, fold, live, paragraph, row};
use crate::widgets::{FilePicker, Problem};
use crate::workspace::Workspace;

/// PEFT's folder has no more.
const MOST_FILES: usize = 20;

/// One of a draft's two ways.
#[derive(Clone, Copy)]
struct Slot {
    way: Way,
    draft: RwSignal<Character>,
    new_files: RwSignal<NewFiles>,
    carried: Memo<Option<Carried>>,
    problem: RwSignal<Option<String>>,
    task: Task,
    workspace: Workspace,
    models: Models,
}

impl Slot {
    fn new(way: Way, draft: RwSignal<Character>, new_files: RwSignal<NewFiles>) -> Self {
        let (carried, problem) = (Memo::new(move |_| draft.read().carried(way)), RwSignal::new(None));
        Self {
            way,
            draft,
            new_files,
            carried,
            problem,
            task: Task::new(),
            workspace: Workspace::get(),
            models: Models::get(),
        }
    }

    /// What is replaced or removed can be brought back.
    fn set(self, carried: Option<Carried>, file: Option<String>) {
        let put = move |carried: Option<Carried>, file: Option<String>| {
            self.draft.try_update(|draft| draft.carry(self.way, carried));
            self.new_files.try_update(|files| match file {
                Some(file) => files.insert(self.way, file),
                None => files.remove(&self.way),
            })
        };
        let (old, deed) = (self.carried.get_untracked(), if carried.is_some() { "Replaced" } else { "Removed" });
        let old_file = put(carried, file).flatten();
        if old.is_some() {
            self.workspace
                .undos
                .offer_in_view(&format!("{deed} the {}", self.way.id()), move || _ = put(old, old_file));
        }
    }

    /// A failure changes nothing.
    fn obtain(self, work: impl AsyncFnOnce(Client) -> Result<AddOn, String> + 'static) {
        let Some(client) = self.models.client.get_untracked() else { return };
        self.problem.set(None);
        self.task.start(async move {
            match work(client).await {
                Ok(AddOn { carried, file }) => self.set(Some(carried), Some(STANDARD.encode(file))),
                Err(cause) => self.problem.set(Some(cause)),
            }
        });
    }

    fn open(self, chosen: Vec<File>) {
        self.obtain(async move |client| {
            let (mut read, name) = (Vec::new(), chosen.iter().map(File::name).collect::<Vec<_>>().join(", "));
            let refusal = |cause: String| format!("{} could not be opened. {cause}", shorten(&name, 100));
            for file in chosen.iter().take(MOST_FILES) {
                read.push((file.name(), files::read_bytes(file, MOST_SOURCE_BYTES).await.map_err(refusal)?));
            }
            AddOn::open(&client, self.way, read).await.map_err(|error| refusal(error.to_string()))
        });
    }

    async fn file(self, carried: &Carried) -> Option<Vec<u8>> {
        if let Some(file) = self.new_files.read_untracked().get(&self.way) {
            return STANDARD.decode(file).ok();
        }
        let model = CATALOGUE.chat.iter().find(|chat| chat.name == carried.model).map_or("", |chat| &chat.id);
        let blob = self.models.add_on_file(&model.into(), &carried.name).await.ok()??;
        gloo::file::futures::read_as_bytes(&blob.into()).await.ok()
    }

    fn export(self, carried: Carried) {
        let name = format!("{}.{}.gguf", file_stem(&self.draft.read_untracked().name), self.way.id());
        spawn_local(async move {
            match self.file(&carried).await {
                Some(file) => files::save(self.workspace.storage, &name, &file),
                None => _ = self.problem.try_set(Some(format!("The file of this {} is not here.", self.way.id()))),
            }
        });
    }

    fn summary(self) -> AnyView {
        // Moving the strength must not draw its own slider afresh.
        let shown = Memo::new(move |_| self.carried.get().map(|own| Carried { strength: 0.0, ..own }));
        live(move || {
            let (noun, Some(carried)) = (self.way.id(), shown.get()) else { return Vec::new() };
            let words = format!("{} For {}.", shorten(&carried.origin, 200), shorten(&carried.model, 80));
            let export = button(&format!("Export the {noun}"), "", move || self.export(carried.clone()));
            let remove = button(&format!("Remove the {noun}"), "quiet", move || self.set(None, None));
            let strength = (self.way == Way::Vector).then(|| self.strength());
            [paragraph("note", &words)]
                .into_iter()
                .chain(strength)
                .chain([row("actions", vec![export, remove])])
                .collect()
        })
    }

    fn strength(self) -> AnyView {
        let set = move |strength| {
            let carried = self.carried.get_untracked().map(|own| Carried { strength, ..own });
            self.draft.write().carry(self.way, carried);
        };
        let get = move || self.carried.read().as_ref().map_or(0.0, |own| own.strength);
        let describe = |strength: f32| format!("{strength:+.1}. Lower it if the sentences fall apart.");
        row("role", vec![fields::slider("Strength of the vector", [-1.0, 1.0, 0.1], describe, Binding::new(get, set))])
    }

    fn picker(self, label: &'static str, accept: &'static str) -> AnyView {
        let on_pick = UnsyncCallback::new(move |files| self.open(files));
        view! { <FilePicker label accept multiple=self.way == Way::Adapter on_pick /> }.into_any()
    }
}

fn vector_controls(slot: Slot) -> Vec<AnyView> {
    slot.models.measure_pace();
    let (opposite, progress) = (RwSignal::new(String::new()), RwSignal::new(0.0));
    let contrast = move || Contrast::new(Opening::of_character(&slot.draft.read()), &opposite.read());
    let make = move || {
        let (contrast, name, opposite) = untrack(|| (contrast(), slot.draft.read().name.clone(), opposite.get()));
        let against =
            Some(opposite.trim()).filter(|own| !own.is_empty()).map(|own| format!(", against “{}”", shorten(own, 80)));
        let whose = if name.trim().is_empty() { "the character" } else { name.trim() };
        let origin = format!("Made from {whose}'s replies{}.", against.unwrap_or_default());
        progress.set(0.0);
        slot.obtain(async move |client| {
            let file = contrast.vector(&client, &|done| progress.set(done)).await.map_err(|error| error.to_string())?;
            AddOn::attach(&client, Way::Vector, file, origin).await.map_err(|error| error.to_string())
        });
    };
    let controls = live(move || {
        if slot.task.is_running() {
            let bar = view! { <progress class="grow" aria-label="Progress" value=progress /> }.into_any();
            return vec![row(
                "actions",
                vec![
                    button("Stop making it", "", move || slot.task.stop()),
                    paragraph("muted", "Answering and reading…"),
                    bar,
                ],
            )];
        }
        let time = live(move || {
            let time =
                slot.models.pace.get().map(|pace| format!("It takes {} here.", pace.foretell(contrast().work())));
            vec![paragraph("muted", &time.unwrap_or_default())]
        });
        vec![row(
            "actions",
            vec![button("Make a vector", "", make), slot.picker("Open a control vector…", ".gguf"), time],
        )]
    });
    let hint = "Such as “You are a grumpy hermit.” The vector leads from this to the character. Empty is the model with no persona.";
    vec![fields::text("Opposite, if any", hint, 2, Binding::to(opposite)), controls]
}

fn adapter_controls(slot: Slot) -> Vec<AnyView> {
    let hint = "A LoRA: one GGUF file, or PEFT's two files together. Training one takes a copy of Twofold's source, where “cargo xtask tune” does it from a card and its chat logs.";
    let picker = move || match slot.task.is_running() {
        true => paragraph("remark", "Opening it…"),
        false => slot.picker("Open an adapter…", ".gguf,.json,.safetensors,.bin"),
    };
    vec![paragraph("muted", hint), row("actions", vec![live(move || vec![picker()])])]
}

pub fn section(draft: RwSignal<Character>, new_files: RwSignal<NewFiles>) -> AnyView {
    if draft.read_untracked().kind == Kind::Individualized {
        let reason =
            "A character made from a profile gets neither, since they could keep a fact that you delete later.";
        return fold("Vector and adapter", false, vec![paragraph("muted", reason)]);
    }
    let [vector, adapter] = Way::CARRIED.map(|way| Slot::new(way, draft, new_files));
    let part = |slot: Slot, title: &'static str, controls: fn(Slot) -> Vec<AnyView>| {
        let is_ready = Memo::new(move |_| slot.models.is_ready());
        view! {
            <section class="form" data-way=slot.way.id()>
                <h3>{title}</h3>
                {slot.summary()}
                {live(move || if is_ready.get() { untrack(|| controls(slot)) } else { Vec::new() })}
                <Problem text=slot.problem />
            </section>
        }
        .into_any()
    };
    let introduction = "With either, the model plays this character without reading its card. A vector catches a manner, and seldom a catchphrase or a fact. Each fits one model. To see them side by side, save, and press Steer in Compare.";
    let content = vec![
        paragraph("muted", introduction),
        part(vector, "Steering vector", vector_controls),
        part(adapter, "Fine-tuned adapter", adapter_controls),
        live(move || {
            let note = "Load a model, under Try it, to make or open either.";
            Vec::from_iter((!vector.models.is_ready()).then(|| paragraph("note", note)))
        }),
    ];
    let is_carried = [vector, adapter].iter().any(|slot| slot.carried.read_untracked().is_some());
    fold("Vector and adapter", is_carried || !new_files.read_untracked().is_empty(), content)
}
