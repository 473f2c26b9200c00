//! A character's vector and adapter as files: llama.cpp's GGUF, in and out, and PEFT's two files, in.

use twofold_interface::{Anatomy, Engine, EngineError};

use super::card::{Bundle, Files, MOST_UNPACKED_BYTES};
use super::text_file;
use crate::asking::providing::Unusable;
use crate::base::Id;
use crate::base::text::shorten;
use crate::domain::character::Character;
use crate::domain::character::carrying::Carried;
use crate::domain::way::Way;

/// With a picture, it still fits in a card.
pub const MOST_BYTES: usize = 36 << 20;
/// PEFT saves 32 bits for each weight, and 16 are kept.
pub const MOST_SOURCE_BYTES: usize = 2 * MOST_BYTES;
/// In a card's assets.
const FOLDER: &str = "assets/other/twofold/";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum AddOnError {
    #[error("Choose one GGUF file, or PEFT's adapter_config.json and adapter_model.safetensors together.")]
    Incomplete,
    #[error("It is a pickle, which can run code, so it is never opened. Save the adapter as safetensors.")]
    Pickle,
    #[error("It comes to more than {} MiB.", MOST_BYTES >> 20)]
    TooLarge,
    #[error("It is no GGUF file of {}.", if *.0 == Way::Vector { "a control vector" } else { "a LoRA adapter" })]
    OtherKind(Way),
    #[error("The file of the new {} was too large to outlast the reload. Open it again.", .0.id())]
    Lost(Way),
    #[error("The character's files come to more than {} MiB, which no card can hold. Remove one.", MOST_UNPACKED_BYTES >> 20)]
    TooLargeTogether,
    #[error(transparent)]
    Unusable(#[from] Unusable),
    #[error(transparent)]
    Engine(#[from] EngineError),
}

/// A GGUF file that the running model has taken.
#[derive(Clone, Debug, PartialEq)]
pub struct AddOn {
    pub carried: Carried,
    pub file: Vec<u8>,
}

fn name_of(file: &[u8]) -> String {
    Id::of(&blake3::hash(file).as_bytes()).to_string()
}

fn path(name: &str) -> String {
    format!("{FOLDER}{name}.gguf")
}

/// Whether a GGUF file's header has the entry that marks that way's kind: its key, its type, and its text.
fn is_of_kind(file: &[u8], way: Way) -> bool {
    const TEXT: u32 = 8;
    const MOST_HEADER_BYTES: usize = 1 << 20;
    let (key, value) =
        if way == Way::Vector { ("general.architecture", "controlvector") } else { ("general.type", "adapter") };
    let entry = [key.as_bytes(), &TEXT.to_le_bytes(), &(value.len() as u64).to_le_bytes(), value.as_bytes()].concat();
    file.starts_with(b"GGUF") && file.windows(entry.len()).take(MOST_HEADER_BYTES).any(|bytes| bytes == entry)
}

/// `files` have their names. What else lies in PEFT's folder is passed over.
fn as_gguf(mut files: Vec<(String, Vec<u8>)>, way: Way, anatomy: &Anatomy) -> Result<Vec<u8>, AddOnError> {
    let find = |part: &str, ending: &str| {
        let names = files.iter().map(|(name, bytes)| (name.to_lowercase(), bytes));
        names
            .filter(|(name, _)| name.ends_with(ending))
            .max_by_key(|(name, _)| name.contains(part))
            .map(|(_, bytes)| bytes)
    };
    match (find("adapter_config", ".json"), find("adapter_model", ".safetensors")) {
        (Some(config), Some(weights)) if way == Way::Adapter => {
            let refused = |cause: String| Unusable::Refused { way, cause: cause.trim_end_matches('.').into() };
            let config = text_file::decode(config).map_err(|error| refused(error.to_string()))?;
            let file = twofold_weights::add_on::lora(&config, weights, &anatomy.architecture, anatomy.interleaved_head);
            Ok(file.map_err(|error| refused(error.to_string()))?)
        }
        (_, None) if way == Way::Adapter && find("", ".bin").is_some() => Err(AddOnError::Pickle),
        (None, None) if files.len() == 1 => Ok(files.remove(0).1),
        _ if way == Way::Vector => Err(AddOnError::OtherKind(way)),
        _ => Err(AddOnError::Incomplete),
    }
}

impl AddOn {
    /// Attaches a GGUF file. One that was made for another model is refused.
    pub async fn attach(engine: &impl Engine, way: Way, file: Vec<u8>, origin: String) -> Result<Self, AddOnError> {
        if file.len() > MOST_BYTES {
            return Err(AddOnError::TooLarge);
        } else if !is_of_kind(&file, way) {
            return Err(AddOnError::OtherKind(way));
        }
        let name = name_of(&file);
        engine.attach(&name, file.clone()).await.map_err(|error| Unusable::refused(way, error))?;
        Ok(Self { carried: Carried { name, model: engine.anatomy().await?.name, origin, strength: 1.0 }, file })
    }

    /// [`AddOn::attach`], for the files that a user chose, each with its name.
    pub async fn open(engine: &impl Engine, way: Way, files: Vec<(String, Vec<u8>)>) -> Result<Self, AddOnError> {
        let largest = files.iter().max_by_key(|(_, bytes)| bytes.len()).ok_or(AddOnError::Incomplete)?;
        let origin = format!("From {}.", shorten(&largest.0, 80));
        Self::attach(engine, way, as_gguf(files, way, &engine.anatomy().await?)?, origin).await
    }
}

/// Among a card's files. A card cannot pass another file off under a name, since that is the file's hash.
pub fn find<'a>(files: &'a Files, name: &str) -> Option<&'a [u8]> {
    files.get(&path(name)).filter(|file| name_of(file) == name).map(Vec::as_slice)
}

impl Bundle {
    /// Takes in those of `added` that the character carries, and drops the files of what it no longer does. `before` is the
    /// character as the editing found it. Returns whether the files changed.
    pub fn settle_add_ons(
        &mut self,
        before: &Character,
        added: impl IntoIterator<Item = Vec<u8>>,
    ) -> Result<bool, AddOnError> {
        let names = |character: &Character| Way::CARRIED.map(|way| character.carried(way).map(|carried| carried.name));
        let (wanted, had, old_paths) =
            (names(&self.character), names(before), Vec::from_iter(self.files.keys().cloned()));
        if self.character.has_readable_ways() {
            self.files.extend(added.into_iter().map(|file| (path(&name_of(&file)), file)));
            self.files
                .retain(|own, _| !own.starts_with(FOLDER) || wanted.iter().flatten().any(|name| path(name) == *own));
        }
        let is_lost = |&place: &usize| {
            wanted[place] != had[place]
                && wanted[place].as_ref().is_some_and(|name| !self.files.contains_key(&path(name)))
        };
        let has_changed = !self.files.keys().eq(&old_paths);
        match (0..wanted.len()).find(is_lost) {
            Some(place) => Err(AddOnError::Lost(Way::CARRIED[place])),
            None if has_changed && self.files.values().map(Vec::len).sum::<usize>() > MOST_UNPACKED_BYTES => {
                Err(AddOnError::TooLargeTogether)
            }
            None => Ok(has_changed),
        }
    }
}
