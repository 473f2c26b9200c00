//! What the library does: imports, copies and deletes characters together with their files.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use twofold_core::Id;
use twofold_core::base::loose::Loose;
use twofold_core::base::merge::three_way;
use twofold_core::domain::character::Character;
use twofold_core::domain::story::Lorebook;
use twofold_core::domain::way::Way;
use twofold_core::formats::card::{self, Assets, Bundle};
use twofold_core::keeping::{Keeper, Undo};
use web_sys::File;

use super::picture;
use crate::browser::now;
use crate::files;
use crate::workspace::Workspace;

/// What a draft does to its character's picture.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Picture {
    Kept,
    Removed,
    /// A PNG, in base 64.
    New(String),
}

impl Picture {
    pub fn new(png: &[u8]) -> Self {
        Self::New(STANDARD.encode(png))
    }
}

/// The files that a draft has been given, in base 64.
pub type NewFiles = BTreeMap<Way, String>;

pub struct Imported {
    pub name: String,
    /// What the card holds that cannot be used.
    pub notes: Vec<String>,
    pub is_lorebook: bool,
}

#[derive(Clone, Copy)]
pub struct Library {
    workspace: Workspace,
    /// What became of each file of the last import: a remark on it, or why it failed.
    pub imported: RwSignal<Vec<Result<Imported, String>>>,
    pub waiting_files: RwSignal<usize>,
    /// A picture that was dropped on the studio, until that takes it.
    pub dropped: RwSignal<Option<File>, LocalStorage>,
}

impl Library {
    pub fn new(workspace: Workspace) -> Self {
        let (imported, waiting_files) = Default::default();
        let library = Self { workspace, imported, waiting_files, dropped: RwSignal::new_local(None) };
        workspace.on_profile_change(move |_| library.imported.set(Vec::new()));
        library
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub async fn bundle(self, character: Character) -> Result<Bundle, String> {
        let assets = if character.has_assets { Some(self.workspace.assets.get(&character.id).await) } else { None };
        let lost = || format!("The pictures and files of {} cannot be read.", character.name);
        let files = assets.map(|assets| assets.and_then(|assets| assets.files()).ok_or_else(lost)).transpose()?;
        Ok(Bundle { character, files: files.unwrap_or_default() })
    }

    pub fn add(self, Bundle { character, files }: Bundle) {
        let character = Character { has_assets: !files.is_empty(), ..character }.made_by(&self.workspace.maker());
        if character.has_assets {
            self.workspace.assets.put(Assets::new(character.id.clone(), &files), &character);
        }
        self.workspace.characters.put(character);
    }

    /// Saves the changes that lead from `base` to `edited`, and returns the id that they are under.
    ///
    /// What another tab has changed meanwhile stays. Where the two collide, or a guest edits what is not the guest's, the
    /// draft becomes a copy.
    pub async fn save(
        self,
        base: Character,
        edited: Character,
        picture: Picture,
        new_files: NewFiles,
    ) -> Result<Id, String> {
        let Self { workspace, .. } = self;
        let (stored, maker) = (untrack(|| workspace.characters.get(&edited.id)), workspace.maker());
        let merged = three_way(&base, &edited, stored.as_ref().unwrap_or(&base));
        let is_copy = merged.has_conflict || stored.as_ref().is_some_and(|stored| !maker.may_change(stored));
        if merged.has_conflict {
            workspace.storage.report(format!(
                "{} was changed elsewhere while you edited it, so your version is saved beside that one.",
                edited.name
            ));
        }
        let character = if is_copy { edited } else { merged.value };
        // Its files went with it, if it was deleted meanwhile.
        let character = Character { has_assets: character.has_assets && stored.is_some(), ..character };
        let mut bundle = self.bundle(character).await?;
        match &picture {
            Picture::Kept => {}
            Picture::Removed => bundle.remove_picture(),
            Picture::New(png) => bundle.set_picture(STANDARD.decode(png).unwrap_or_default()),
        }
        let added = new_files.values().filter_map(|file| STANDARD.decode(file).ok());
        let has_other_add_ons = bundle.settle_add_ons(&base, added).map_err(|error| error.to_string())?;
        let Bundle { mut character, files } = bundle;
        if is_copy {
            character = character.copy();
        }
        *character.card.place("/modification_date") = (now() / 1000).into();
        stored.iter().filter(|_| !is_copy).for_each(|stored| character.succeed(stored));
        let character = Character { has_assets: !files.is_empty(), ..character }.made_by(&maker);
        if !character.has_assets {
            drop(workspace.assets.delete(&character.id));
        } else if is_copy || has_other_add_ons || picture != Picture::Kept {
            workspace.assets.put(Assets::new(character.id.clone(), &files), &character);
        }
        let (id, before) = (character.id.clone(), stored.filter(|_| !is_copy).unwrap_or_else(|| character.clone()));
        // A tab that this one has not heard from yet keeps its other fields.
        workspace
            .characters
            .change(&character.clone(), move |theirs| *theirs = three_way(&before, theirs, &character).value);
        Ok(id)
    }

    /// A file that fails changes nothing, and does not hold up the others.
    pub fn import(self, files: Vec<File>) {
        self.imported.set(Vec::new());
        *self.waiting_files.write() += files.len();
        spawn_local(async move {
            for file in files {
                let result =
                    self.import_one(&file).await.map_err(|cause| format!("{} was not imported. {cause}", file.name()));
                self.workspace.storage.settled().await;
                self.imported.write().push(result);
                *self.waiting_files.write() -= 1;
                // The page gets to draw between files.
                TimeoutFuture::new(0).await;
            }
        });
    }

    async fn import_one(self, file: &File) -> Result<Imported, String> {
        let mut bundle = read(file).await?;
        if let Some(lorebook) = Lorebook::of_card(&bundle.character, self.workspace.maker().is_guest) {
            let hint = "Attach it to a character in the studio, or to a conversation under Scene.".into();
            let (name, notes) = (format!("the lorebook {}", lorebook.name()), [bundle.notes(), vec![hint]].concat());
            self.workspace.lorebooks.put(lorebook);
            return Ok(Imported { name, notes, is_lorebook: true });
        }
        if let Some(bytes) = bundle.picture() {
            bundle.character.thumbnail = picture::thumbnail(bytes).await;
        }
        let imported = Imported { name: bundle.character.name.clone(), notes: bundle.notes(), is_lorebook: false };
        self.add(bundle);
        Ok(imported)
    }

    /// Runs `then` on a character with its files, or reports why they cannot be had.
    pub fn with_files(self, character: Character, then: impl AsyncFnOnce(Bundle) + 'static) {
        spawn_local(async move {
            match self.bundle(character).await {
                Ok(bundle) => then(bundle).await,
                Err(problem) => self.workspace.storage.report(problem),
            }
        });
    }

    pub fn duplicate(self, character: Character) {
        self.with_files(character, async move |Bundle { character, files }| {
            self.add(Bundle {
                character: Character { name: format!("{} (copy)", character.name), ..character.copy() },
                files,
            });
        });
    }

    /// `label` is what the list calls it, and `draft` takes back the closing of its editor.
    pub fn delete(self, character: &Character, label: &str, draft: Undo) {
        let mut keeper = Keeper::new(self.workspace);
        let users = keeper.delete_character(&character.id).join("”, “");
        let detail =
            if users.is_empty() { users } else { format!("It was cast in “{users}”, where its role is now free.") };
        let detail = detail + &self.workspace.lessons_that_need(&character.id);
        self.workspace.undos.offer(&format!("Deleted {label}"), &detail, draft.and(keeper.into_undo()));
    }
}

pub async fn read(file: &File) -> Result<Bundle, String> {
    let mut bytes = files::read_bytes(file, card::MOST_FILE_BYTES).await?;
    if card::is_text(&bytes) {
        bytes = files::read_text(file, card::MOST_FILE_BYTES).await?.into_bytes();
    }
    card::read(&bytes, &file.name()).map_err(|error| error.to_string())
}
