//! A profile as a file: Twofold's own export, or plain text with one fact on each line.

use serde::{Deserialize, Serialize};

use crate::profile::{Fact, FactError, Profile};

const FORMAT: &str = "twofold-profile";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Export<P> {
    format: String,
    version: u32,
    profile: P,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImportError {
    #[error("It was exported by a newer Twofold (format {0}).")]
    Newer(u32),
    #[error("It is not a profile that Twofold exported ({0}).")]
    NotAProfile(String),
    #[error("Line {line}: {cause}")]
    Line { line: usize, cause: FactError },
}

pub fn write(profile: &Profile) -> String {
    serde_json::to_string_pretty(&Export { format: FORMAT.into(), version: VERSION, profile })
        .expect("plain data serializes")
}

pub fn read(text: &str) -> Result<Profile, ImportError> {
    if text.trim_start().starts_with('{') {
        let refuse = |error: serde_json::Error| ImportError::NotAProfile(error.to_string());
        let export: Export<serde_json::Value> = serde_json::from_str(text).map_err(refuse)?;
        return match export.version {
            _ if export.format != FORMAT => Err(ImportError::NotAProfile(format!("its format is “{}”", export.format))),
            version if version > VERSION => Err(ImportError::Newer(version)),
            _ => serde_json::from_value(export.profile).map_err(refuse),
        };
    }
    let mut profile = Profile::new("");
    for (text, line) in text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()) {
        Fact::new(text).and_then(|fact| profile.add(fact)).map_err(|cause| ImportError::Line { line, cause })?;
    }
    Ok(profile)
}
