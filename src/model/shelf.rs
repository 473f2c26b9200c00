//! The models that this browser keeps. Their bytes stay in blobs, and never pass through the page whole.

use js_sys::Array;
use leptos::prelude::*;
use twofold_catalogue::Model;
use twofold_catalogue::parts::Part;
use twofold_core::Id;
use twofold_interface::LoadError;
use web_sys::Blob;

use super::{ModelError, Stage, download};
use crate::browser::{describe, unbroken};
use crate::storage::{Collection, Contents, SavedModel, Storage, StorageError};

/// The name of the one blob of a file from disk.
const WHOLE: &str = "whole";

pub fn joined(parts: &Array) -> Result<Blob, ModelError> {
    Ok(Blob::new_with_blob_sequence(parts).map_err(|error| LoadError::Unreadable(describe(error)))?)
}

#[derive(Clone, Copy)]
pub struct Shelf {
    storage: Storage,
    pub models: Collection<SavedModel>,
}

impl Shelf {
    pub fn new(storage: Storage, contents: &Contents) -> Self {
        Self { storage, models: Collection::new(storage, contents) }
    }

    /// A whole model from an earlier visit, each part with what it should be. Only their sizes have been checked.
    pub async fn unchecked(self, model: &Model) -> Option<Vec<(Blob, Part)>> {
        let saved = untrack(|| self.models.get(&model.id.as_str().into())).filter(|saved| saved.is_complete)?;
        let kept = async |part: Part| {
            let blob = self.blob(&model.id, &part.blake3).await.filter(|blob| blob.size() as u64 == part.bytes)?;
            Some((blob, part))
        };
        futures::future::join_all(saved.manifest?.parts.into_iter().map(kept)).await.into_iter().collect()
    }

    /// Checks the parts that are kept, and downloads the rest. `progress` gets the bytes so far.
    pub async fn catalogue_model(self, model: &Model, progress: impl Fn(Stage, u64)) -> Result<Blob, ModelError> {
        let saved = untrack(|| self.models.get(&model.id.as_str().into())).filter(|saved| saved.is_complete);
        let manifest = match saved.and_then(|saved| saved.manifest) {
            Some(manifest) => manifest,
            None => download::manifest(&model.id).await?,
        };
        let record = |is_complete| SavedModel {
            id: model.id.as_str().into(),
            name: model.name.clone(),
            bytes: manifest.bytes(),
            manifest: Some(manifest.clone()),
            is_complete,
        };
        let (blobs, mut done, mut keeps) = (Array::new(), 0, true);
        for part in &manifest.parts {
            let blob = match self.kept_part(&model.id, part).await {
                Some(blob) => {
                    progress(Stage::Checking, done + part.bytes);
                    blob
                }
                None => {
                    // Should this fail, the next try starts from a fresh manifest.
                    self.note(record(false));
                    let blob =
                        download::part(&model.id, part, |bytes| progress(Stage::Downloading, done + bytes)).await?;
                    let kept = if keeps { self.keep(&model.id, &part.blake3, &blob).await } else { None };
                    keeps = kept.is_some();
                    kept.unwrap_or(blob)
                }
            };
            blobs.push(&blob);
            done += part.bytes;
        }
        self.note(record(keeps));
        joined(&blobs)
    }

    fn note(self, saved: SavedModel) {
        if untrack(|| self.models.get(&saved.id)).as_ref() != Some(&saved) {
            self.models.put(saved);
        }
    }

    async fn kept_part(self, model: &str, part: &Part) -> Option<Blob> {
        let blob = self.blob(model, &part.blake3).await?;
        download::is_intact(&blob, part).await.then_some(blob)
    }

    /// Returns the stored copy, which is on disk, so that the one in memory can go.
    async fn keep(self, model: &str, name: &str, blob: &Blob) -> Option<Blob> {
        let (database, model, name, blob) = (self.storage.database()?, model.to_owned(), name.to_owned(), blob.clone());
        let stored =
            unbroken(
                async move { database.put_blob(&model, &name, &blob).await.and(database.blob(&model, &name).await) },
            );
        let report = |error: &StorageError| {
            self.storage
                .report(format!("The model cannot be kept for next time, because {error}. It works for this visit."))
        };
        stored.await.inspect_err(report).ok()?
    }

    pub async fn file(self, id: &Id) -> Option<Blob> {
        self.blob(id.as_str(), WHOLE).await
    }

    async fn blob(self, model: &str, name: &str) -> Option<Blob> {
        let (database, model, name) = (self.storage.database()?, model.to_owned(), name.to_owned());
        unbroken(async move { database.blob(&model, &name).await }).await.ok()?
    }

    pub async fn keep_file(self, id: Id, name: String, file: &Blob) {
        if self.keep(id.as_str(), WHOLE, file).await.is_some() {
            self.note(SavedModel { id, name, bytes: file.size() as u64, manifest: None, is_complete: true });
        }
    }

    pub fn delete(self, id: Id) {
        self.models.delete(&id);
        self.storage.enqueue(async move |database| {
            if let Err(error) = database.delete_blobs(id.as_str()).await {
                self.storage.report(format!("The model could not be deleted, because {error}."));
            }
        });
    }
}
