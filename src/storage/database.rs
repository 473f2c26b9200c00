//! IndexedDB: one object store for each kind of record, as JSON text, and one for the models' bytes.

use idb::{
    DatabaseEvent, Factory, KeyRange, ObjectStore, ObjectStoreParams, Query, Transaction, TransactionMode,
    TransactionResult,
};
use twofold_core::base::record::{RecordError, Stored};
use twofold_core::domain::character::Character;
use twofold_core::domain::conversation::Conversation;
use twofold_core::domain::preferences::Preferences;
use twofold_core::domain::profile::Profile;
use twofold_core::domain::story::Lorebook;
use twofold_core::formats::card::Assets;
use twofold_core::lab::Experiment;
use twofold_core::lab::workbench::Sheet;
use twofold_core::lesson::{SavedLesson, Work};
use twofold_core::stage::{Run, SavedScenario};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, DomException};

use super::SavedModel;

const NAME: &str = "twofold";
/// Of the set of stores. Each record carries its own format's version.
const VERSION: u32 = 3;
const BLOBS: &str = "blobs";
const STORES: [&str; 14] = [
    Character::KIND,
    Profile::KIND,
    Conversation::KIND,
    Preferences::KIND,
    SavedModel::KIND,
    Assets::KIND,
    Experiment::KIND,
    SavedScenario::KIND,
    Run::KIND,
    SavedLesson::KIND,
    Work::KIND,
    Sheet::KIND,
    Lorebook::KIND,
    BLOBS,
];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StorageError {
    #[error("the browser's storage is full")]
    Full,
    #[error("the data here was saved by a newer Twofold")]
    Newer,
    #[error("the browser's storage failed ({0})")]
    Failed(String),
    #[error(transparent)]
    Record(#[from] RecordError),
}

impl From<DomException> for StorageError {
    fn from(exception: DomException) -> Self {
        match exception.name().as_str() {
            "QuotaExceededError" => Self::Full,
            "VersionError" => Self::Newer,
            name => Self::Failed(name.into()),
        }
    }
}

impl From<idb::Error> for StorageError {
    fn from(error: idb::Error) -> Self {
        match error {
            idb::Error::DomException(exception) => exception.into(),
            idb::Error::UpdateFailed(thrown)
            | idb::Error::IndexedDbOpenFailed(thrown)
            | idb::Error::TransactionOpenFailed(thrown) => thrown.unchecked_into::<DomException>().into(),
            other => Self::Failed(other.to_string()),
        }
    }
}

type Result<T> = std::result::Result<T, StorageError>;

/// Each record's kind, key and text. A value that is not text reads as empty, and so as damaged.
pub type Contents = Vec<(&'static str, String, String)>;

/// One record of a batch.
pub(super) struct Staged {
    pub kind: String,
    pub key: String,
    pub decide: Decide,
}

/// What to store in place of what is there. Nothing, if that must stay.
type Decide = Box<dyn FnOnce(Option<&str>) -> Option<String>>;

pub struct Database(idb::Database);

impl Database {
    pub async fn open() -> Result<(Self, Contents)> {
        let mut request = Factory::new()?.open(NAME, Some(VERSION))?;
        request.on_upgrade_needed(|event| {
            // A store that cannot be made shows up below, as a failure to read it.
            if let Ok(database) = event.database() {
                let existing = database.store_names();
                for name in STORES.iter().filter(|&name| !existing.iter().any(|existing| existing == name)) {
                    let _ = database.create_object_store(name, ObjectStoreParams::new());
                }
            }
        });
        let mut database = request.await?;
        // A newer page in another tab must be able to upgrade.
        database.on_version_change(|event| event.database().iter().for_each(idb::Database::close));
        let (database, mut contents) = (Self(database), Vec::new());
        for kind in STORES.into_iter().filter(|name| ![Assets::KIND, BLOBS].contains(name)) {
            let (_transaction, store) = database.begin(kind, TransactionMode::ReadOnly)?;
            let (keys, values) = (store.get_all_keys(None, None)?.await?, store.get_all(None, None)?.await?);
            contents.extend(keys.iter().zip(&values).map(|(key, value)| (kind, text(key), text(value))));
        }
        Ok((database, contents))
    }

    fn begin(&self, name: &str, mode: TransactionMode) -> Result<(Transaction, ObjectStore)> {
        let transaction = self.0.transaction(&[name], mode)?;
        let store = transaction.object_store(name)?;
        Ok((transaction, store))
    }

    async fn get(&self, name: &str, key: &str) -> Result<Option<JsValue>> {
        Ok(self.begin(name, TransactionMode::ReadOnly)?.1.get(JsValue::from(key))?.await?)
    }

    async fn write<T>(&self, name: &str, work: impl AsyncFnOnce(&ObjectStore) -> Result<T>) -> Result<T> {
        let (transaction, store) = self.begin(name, TransactionMode::ReadWrite)?;
        let result = work(&store).await?;
        finish(transaction).await.map(|()| result)
    }

    pub async fn read(&self, kind: &str, key: &str) -> Result<Option<String>> {
        Ok(self.get(kind, key).await?.as_ref().map(text))
    }

    /// Reads a record and writes what `decide` makes of it, in one transaction.
    pub async fn update<T>(
        &self,
        kind: &str,
        key: &str,
        decide: impl FnOnce(Option<&str>) -> Result<(String, T)>,
    ) -> Result<T> {
        self.write(kind, async |store| {
            let (json, result) = decide(store.get(JsValue::from(key))?.await?.as_ref().map(text).as_deref())?;
            store.put(&json.into(), Some(&key.into()))?.await?;
            Ok(result)
        })
        .await
    }

    /// All in one transaction. Returns how many were left as they are.
    pub(super) async fn write_all(&self, writes: Vec<Staged>, progress: impl Fn(usize, usize)) -> Result<usize> {
        let (transaction, total) = (self.0.transaction(&STORES, TransactionMode::ReadWrite)?, writes.len());
        let work = async {
            let mut left = 0;
            for (Staged { kind, key, decide }, done) in writes.into_iter().zip(1..) {
                let store = transaction.object_store(&kind).ok().filter(|_| kind != BLOBS);
                let Some(store) = store else { continue };
                match decide(store.get(JsValue::from(&key))?.await?.as_ref().map(text).as_deref()) {
                    Some(json) => drop(store.put(&json.into(), Some(&key.into()))?.await?),
                    None => left += 1,
                }
                progress(done, total);
            }
            Ok(left)
        };
        match work.await {
            Ok(left) => finish(transaction).await.map(|()| left),
            Err(error) => {
                // A request that failed has aborted it already, but one that was refused has not.
                drop(transaction.abort());
                Err(error)
            }
        }
    }

    pub async fn delete(&self, kind: &str, key: &str) -> Result<()> {
        self.write(kind, async |store| Ok(store.delete(JsValue::from(key))?.await?)).await
    }

    pub async fn blob(&self, model: &str, name: &str) -> Result<Option<Blob>> {
        Ok(self.get(BLOBS, &format!("{model}/{name}")).await?.and_then(|value| value.dyn_into().ok()))
    }

    pub async fn put_blob(&self, model: &str, name: &str, blob: &Blob) -> Result<()> {
        self.write(BLOBS, async |store| {
            Ok(store.put(blob, Some(&format!("{model}/{name}").into()))?.await.map(drop)?)
        })
        .await
    }

    pub async fn delete_blobs(&self, model: &str) -> Result<()> {
        let range = KeyRange::bound(&format!("{model}/").into(), &format!("{model}/\u{ffff}").into(), None, None)?;
        self.write(BLOBS, async |store| Ok(store.delete(Query::KeyRange(range))?.await?)).await
    }

    pub async fn erase(&self) -> Result<()> {
        let transaction = self.0.transaction(&STORES, TransactionMode::ReadWrite)?;
        for name in STORES {
            transaction.object_store(name)?.clear()?.await?;
        }
        finish(transaction).await
    }
}

async fn finish(transaction: Transaction) -> Result<()> {
    match transaction.await? {
        TransactionResult::Committed => Ok(()),
        // Browsers enforce the quota by aborting at the commit.
        TransactionResult::Aborted => Err(StorageError::Full),
    }
}

fn text(value: &JsValue) -> String {
    value.as_string().unwrap_or_default()
}
