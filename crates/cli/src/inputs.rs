//! Reads the files that the arguments name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use twofold_core::domain::character::{BUILT_IN, Character};
use twofold_core::domain::profile::Profile;
use twofold_core::formats::card::Bundle;
use twofold_core::formats::{card, profile_file, text_file};

const MOST_FILE_BYTES: u64 = 64 << 20;

fn bytes(path: &Path) -> Result<Vec<u8>> {
    bytes_up_to(path, MOST_FILE_BYTES)
}

pub fn bytes_up_to(path: &Path, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= most, "it is over the limit of {} MiB", most >> 20);
    Ok(bytes)
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

pub fn text(path: &Path) -> Result<String> {
    bytes(path).and_then(|bytes| Ok(text_file::decode(&bytes)?)).with_context(|| cannot_read(path))
}

pub fn character(id_or_path: Option<&str>) -> Result<Character> {
    id_or_path.map_or_else(|| Ok(BUILT_IN[0].clone()), |name| Ok(card(name)?.character))
}

pub fn card(id_or_path: &str) -> Result<Bundle> {
    if let Some(character) = Character::built_in(id_or_path) {
        return Ok(Bundle { character: character.clone(), ..Bundle::default() });
    }
    let path = Path::new(id_or_path);
    if !path.exists() {
        let ids: Vec<_> = BUILT_IN.iter().map(|character| character.id.as_str()).collect();
        bail!("{id_or_path} is neither a file nor a built-in character. The built-in ones are {}", ids.join(", "));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let read = |bytes: Vec<u8>| {
        Ok(card::read(&if card::is_text(&bytes) { text_file::decode(&bytes)?.into_bytes() } else { bytes }, &name)?)
    };
    let bundle: Bundle = bytes(path).and_then(read).with_context(|| cannot_read(path))?;
    bundle.notes().iter().for_each(|note| eprintln!("{}", crate::printable(note)));
    Ok(bundle)
}

pub fn profile(path: &Path) -> Result<Profile> {
    let mut profiles = profile_file::read(&text(path)?).with_context(|| cannot_read(path))?;
    if profiles.len() > 1 {
        eprintln!("Using {}, the first of {} personas.", crate::printable(&profiles[0].label()), profiles.len());
    }
    Ok(profiles.swap_remove(0))
}
