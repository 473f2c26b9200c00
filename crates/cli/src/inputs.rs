//! Reads the files that the arguments name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use twofold_core::character::{BUILT_IN, Character};
use twofold_core::profile::Profile;
use twofold_core::{card, profile_file};

const MOST_FILE_BYTES: u64 = 64 << 20;

pub fn text(path: &Path) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MOST_FILE_BYTES, "it is over the limit of {} MiB", MOST_FILE_BYTES >> 20);
        Ok(twofold_core::text_file::decode(&bytes)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn character(id_or_path: Option<&str>) -> Result<Character> {
    let Some(name) = id_or_path else { return Ok(BUILT_IN[0].clone()) };
    if let Some(character) = Character::built_in(name) {
        return Ok(character.clone());
    }
    if !Path::new(name).exists() {
        let ids: Vec<_> = BUILT_IN.iter().map(|character| character.id.as_str()).collect();
        bail!("{name} is neither a file nor a built-in character. The built-in ones are {}", ids.join(", "));
    }
    card::read(&text(name.as_ref())?).with_context(|| format!("cannot read {name}"))
}

pub fn profile(path: &Path) -> Result<Profile> {
    let mut profiles = profile_file::read(&text(path)?).with_context(|| format!("cannot read {}", path.display()))?;
    if profiles.len() > 1 {
        eprintln!("Using {}, the first of {} personas.", crate::printable(&profiles[0].label()), profiles.len());
    }
    Ok(profiles.swap_remove(0))
}
