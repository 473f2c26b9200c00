//! Character cards as files: JSON of every version, PNG, CHARX, and lorebooks on their own.
//!
//! A card's JSON is kept whole, so what Twofold does not understand is still there on export.

mod assets;
mod charx;
mod foreign;
mod json;
mod lorebook;
mod notes;
mod png;
mod world_info;

pub use assets::{Assets, Files};
pub use json::{from_json, to_json};
pub use lorebook::write as write_lorebook;
use serde_json::Value;

use crate::base::loose::{Loose, MOST_NESTING};
use crate::domain::character::{Character, CharacterError};
use crate::formats::text_file;

pub const MOST_FILE_BYTES: usize = 64 << 20;
/// In base64, this much still fits in a file.
pub(crate) const MOST_UNPACKED_BYTES: usize = 40 << 20;
const MOST_CARD_BYTES: usize = 5 << 20;
const MOST_FILES: usize = 2000;

/// A character with its pictures and other files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bundle {
    pub character: Character,
    pub files: Files,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    V2,
    V3,
    Png,
    Charx,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CardError {
    #[error("It is over the limit of {} MiB.", MOST_FILE_BYTES >> 20)]
    TooLarge,
    #[error("It unpacks to more than {} MiB, or to more than {MOST_FILES} files.", MOST_UNPACKED_BYTES >> 20)]
    UnpacksTooLarge,
    #[error("Its card has more than {} MiB of text.", MOST_CARD_BYTES >> 20)]
    TooMuchText,
    #[error("Its JSON is nested more than {MOST_NESTING} deep.")]
    TooDeep,
    #[error(
        "It is a picture with no character card in it. Chat apps and editors often remove the card: use the original PNG."
    )]
    NoCard,
    #[error("It is a damaged PNG: {0}.")]
    DamagedPicture(&'static str),
    #[error("It is a damaged archive: {0}.")]
    DamagedArchive(String),
    #[error("It is an archive, but not a CHARX card: it has no card.json.")]
    NotCharx,
    #[error("It is not a JSON, PNG or CHARX character card.")]
    UnknownFormat,
    #[error("Its JSON is damaged ({0}).")]
    NotJson(String),
    #[error("It is JSON, but not a character card or a lorebook.")]
    NotACard,
    #[error("It is a character in a form that Twofold does not know. {0} Export it as a V2 or V3 card.")]
    UnknownFields(String),
    #[error("It is one of RisuAI's protected cards, which only RisuAI opens. Export it there as a V2 or V3 card.")]
    Protected,
    #[error("It is a Backyard archive, which Twofold does not read. Convert it to a V2 or V3 card.")]
    BackyardArchive,
    #[error("It is a chat log, not a character card. Import it under Conversations.")]
    ChatLog,
    #[error("It is a profile or a persona backup, not a character card. Import it under Profile.")]
    Profile,
    #[error("It is a backup, not a character card. Restore it under Device.")]
    Backup,
    #[error("It is a scenario, not a character card. Import it under Stage.")]
    Scenario,
    #[error(transparent)]
    NotText(#[from] text_file::NotText),
    #[error(transparent)]
    Character(#[from] CharacterError),
}

/// What a container holds, before its assets are matched with their files.
struct Contents {
    json: Value,
    /// See [`assets::pack`]. Null in other programs' files.
    packing: Value,
    files: Files,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::Png, Self::Charx, Self::V3, Self::V2];

    pub fn title(self) -> &'static str {
        match self {
            Self::V2 => "V2 JSON",
            Self::V3 => "V3 JSON",
            Self::Png => "PNG",
            Self::Charx => "CHARX",
        }
    }

    pub fn ending(self) -> &'static str {
        match self {
            Self::V2 => ".v2.json",
            Self::V3 => ".json",
            Self::Png => ".png",
            Self::Charx => ".charx",
        }
    }

    pub fn of_file(name: &str) -> Option<Self> {
        [Self::V2, Self::V3, Self::Png, Self::Charx]
            .into_iter()
            .find(|format| name.to_lowercase().ends_with(format.ending()))
    }
}

fn parse(bytes: &[u8]) -> Result<Value, CardError> {
    let text = std::str::from_utf8(bytes).map_err(|_| text_file::NotText)?.trim_start_matches('\u{feff}');
    let text = &*super::pasted::unwrapped(text);
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    match values.next().ok_or(CardError::UnknownFormat)? {
        _ if !text.trim_start().starts_with(['{', '[']) => Err(CardError::UnknownFormat),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(CardError::TooDeep),
        Err(error) => Err(CardError::NotJson(error.to_string())),
        Ok(json) if json.nesting() > MOST_NESTING => Err(CardError::TooDeep),
        Ok(json) if crate::formats::chat_log::is_line(&json) => Err(CardError::ChatLog),
        Ok(_) if values.next().is_some() => Err(CardError::NotJson("more follows its end".into())),
        Ok(json) => Ok(json),
    }
}

/// Whether a file starts as JSON does in any encoding. Such a file is to be decoded before it is [`read`].
pub fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().take(8).find(|byte| byte.is_ascii_graphic()) == Some(&b'{')
}

/// Goes by content alone. A lorebook becomes a character that has only that book, and `name` if it has none.
pub fn read(bytes: &[u8], name: &str) -> Result<Bundle, CardError> {
    let Contents { mut json, packing, files } = match bytes {
        _ if bytes.len() > MOST_FILE_BYTES => return Err(CardError::TooLarge),
        _ if bytes.starts_with(png::SIGNATURE) => png::read(bytes)?,
        [b'P', b'K', ..] => charx::read(bytes)?,
        // RisuAI appends its archive to a JPEG.
        [0xff, 0xd8, ..] if bytes.windows(4).any(|start| start == b"PK\x05\x06") => charx::read(bytes)?,
        [0xff, 0xd8, ..] | [b'R', b'I', b'F', b'F', ..] | [b'G', b'I', b'F', b'8', ..] => {
            return Err(CardError::NoCard);
        }
        _ => {
            let mut json = parse(bytes).map_err(|error| match error {
                CardError::NotText(_) if !bytes.trim_ascii_start().starts_with(b"{") => CardError::UnknownFormat,
                other => other,
            })?;
            Contents { packing: json.take_out(assets::PACKING), json, files: Files::new() }
        }
    };
    let files = assets::unpack(&mut json, &packing, files)?;
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let character = Character { has_assets: !files.is_empty(), ..from_json(json, stem)? };
    Ok(Bundle { character, files })
}

/// A PNG shows the card's own picture if that is a PNG, or else `stand_in`, or else a plain colour.
pub fn write(bundle: &Bundle, format: Format, stand_in: Option<&[u8]>) -> Vec<u8> {
    let mut json = to_json(&bundle.character);
    match format {
        Format::Png => png::write(json, bundle, stand_in),
        Format::Charx => charx::write(json, &bundle.files),
        Format::V2 | Format::V3 => {
            if let Some(packing) =
                assets::pack(&mut json, &bundle.files, |path, bytes| Some(assets::data_url(path, bytes)))
            {
                json[assets::PACKING] = packing;
            }
            format!("{:#}\n", if format == Format::V2 { json::as_v2(json) } else { json }).into_bytes()
        }
    }
}

impl Bundle {
    /// The bytes of its main icon. One that is only on the web is never fetched.
    pub fn picture(&self) -> Option<&[u8]> {
        Some(&self.files[assets::picture_path(&self.character.card, &self.files)?])
    }

    /// Makes a PNG the main icon. The old icon's file stays, as does every other asset.
    pub fn set_picture(&mut self, png: Vec<u8>) {
        let assets = self.character.card.get_mut("assets").and_then(Value::as_array_mut).into_iter().flatten();
        if let Some(main) = assets.filter(|asset| asset["type"] == "icon").min_by_key(|icon| icon["name"] != "main") {
            (main["uri"], main["ext"]) = ("ccdefault:".into(), "png".into());
        }
        self.files.insert(assets::PICTURE.into(), png);
    }

    /// Takes out every icon. The other assets stay.
    pub fn remove_picture(&mut self) {
        let remove_icon = |bundle: &mut Self| {
            let path = assets::picture_path(&bundle.character.card, &bundle.files).cloned();
            path.into_iter().for_each(|path| drop(bundle.files.remove(&path)));
            let assets = bundle.character.card.get_mut("assets").and_then(Value::as_array_mut)?;
            Some(assets.remove(assets.iter().position(|asset| asset["type"] == "icon")?))
        };
        while remove_icon(self).is_some() {}
        self.character.thumbnail = None;
    }

    /// The fixed ones of [`Bundle::notes`].
    pub fn remarks(&self) -> Vec<&'static str> {
        let is_remote = |asset: &Value| asset["uri"].text().starts_with("http");
        let remarks = [
            (self.character.card["assets"].items().iter().any(is_remote), "Its pictures on the web were not fetched."),
            (
                self.character.envelope["spec_version"].number().is_some(),
                "It is newer than version 3.0, so some of it may be ignored.",
            ),
        ];
        remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
    }
}
