//! Finds the file of a vector or an adapter when a request first needs it.

use futures::FutureExt;
use leptos::prelude::*;
use twofold_catalogue::{CATALOGUE, add_ons};
use twofold_core::Id;
use twofold_core::domain::character::Character;
use twofold_core::domain::way::Way;
use twofold_core::formats::add_on_file;
use twofold_interface::LoadError;
use web_sys::Blob;

use super::client::{Finder, as_blob};
use super::{Models, download};

impl Models {
    /// The address of a trained file.
    pub(super) fn address(self, file: &add_ons::Trained) -> String {
        let worker = self.worker_url.get_value();
        format!("{}/{}", worker.rsplit_once('/').map_or("", |(folder, _)| folder), file.path)
    }

    /// One that Twofold ships for `model`, or one among the files of a character in the library.
    pub async fn add_on_file(self, model: &Id, name: &str) -> Result<Option<Blob>, LoadError> {
        let mut shipped = CATALOGUE.chat_model(model.as_str()).into_iter().flat_map(add_ons::on_demand);
        if let Some(file) = shipped.find(|file| file.name == name) {
            let unfetched = |_| LoadError::Unreadable("it could not be fetched. Check the connection".into());
            return download::whole(&self.address(&file)).await.map(Some).map_err(unfetched);
        }
        let carries = |own: &&Character| {
            own.has_assets
                && Way::CARRIED.into_iter().any(|way| own.carried(way).is_some_and(|carried| carried.name == name))
        };
        let owners: Vec<_> =
            self.workspace.characters.items.read_untracked().iter().filter(carries).map(|own| own.id.clone()).collect();
        for owner in owners {
            let files = self.workspace.assets.get(&owner).await.and_then(|assets| assets.files()).unwrap_or_default();
            if let Some(file) = add_on_file::find(&files, name) {
                return as_blob(file).map(Some);
            }
        }
        Ok(None)
    }

    pub(super) fn finder(self, model: Id) -> Finder {
        Box::new(move |name| {
            let model = model.clone();
            async move { self.add_on_file(&model, &name).await }.boxed_local()
        })
    }
}
