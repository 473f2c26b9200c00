//! Gets every file that a worker needs, under one count of progress.

use std::cell::{Cell, RefCell};

use futures::StreamExt;
use leptos::prelude::*;
use twofold_catalogue::parts::Part;
use twofold_catalogue::{CATALOGUE, Model, add_ons};
use twofold_core::Id;
use web_sys::Blob;

use super::{ModelError, Models, Stage, download, shelf};

pub struct Files {
    pub chat: Blob,
    pub embedder: Blob,
    /// With their names, in the order in which they must be attached.
    pub add_ons: Vec<(&'static str, Blob)>,
    /// The kept parts that are still to be checked.
    unchecked: Vec<(Blob, Part)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Checking {
    /// Bad parts are fetched again.
    AtOnce,
    /// By [`Files::are_intact`], while a worker reads them.
    Later,
}

impl Files {
    pub async fn are_intact(&self) -> bool {
        futures::stream::iter(&self.unchecked).all(|(blob, part)| download::is_intact(blob, part)).await
    }
}

/// All that comes with a chat model, which is absent for a file of the user's own.
pub fn helper_bytes(chat: Option<&Model>) -> u64 {
    CATALOGUE.helpers().map(|model| model.bytes).sum::<u64>() + add_ons::trained_bytes(chat)
}

impl Models {
    /// `file` is the chat model, if the user has just opened it.
    pub(super) async fn gather(self, id: &Id, file: Option<Blob>, checking: Checking) -> Result<Files, ModelError> {
        let catalogued = CATALOGUE.chat_model(id.as_str());
        let multilingual = untrack(|| self.is_multilingual()).then_some(&CATALOGUE.multilingual);
        let total =
            helper_bytes(catalogued) + catalogued.into_iter().chain(multilingual).map(|model| model.bytes).sum::<u64>();
        let (done, unchecked) = (Cell::new(0), RefCell::new(Vec::new()));
        let shelved = async |model: &Model| {
            let before = done.replace(done.get() + model.bytes);
            if checking == Checking::Later
                && let Some(parts) = self.shelf.unchecked(model).await
            {
                let blobs = parts.iter().map(|(blob, _)| blob).collect();
                unchecked.borrow_mut().extend(parts);
                return shelf::joined(&blobs);
            }
            self.shelf.catalogue_model(model, |stage, bytes| self.progress.set((stage, before + bytes, total))).await
        };

        let chat = match (catalogued, file) {
            (Some(model), _) => shelved(model).await?,
            (None, Some(file)) => file,
            (None, None) => self.shelf.file(id).await.ok_or(ModelError::Gone)?,
        };
        let (embedder, mut add_ons) = (shelved(&CATALOGUE.embedder).await?, Vec::new());
        for encoder in CATALOGUE.encoders.iter().chain(multilingual) {
            add_ons.push((encoder.id.as_str(), shelved(encoder).await?));
        }
        for trained in add_ons::trained(catalogued) {
            add_ons.push((trained.name, download::whole(&self.address(&trained)).await?));
            done.set(done.get() + trained.bytes);
            self.progress.update(|(_, shown, _): &mut (Stage, _, _)| *shown = done.get());
        }
        Ok(Files { chat, embedder, add_ons, unchecked: unchecked.take() })
    }
}
