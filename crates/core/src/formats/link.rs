//! What a shared link carries in its fragment, which a browser never sends to a server.
//!
//! Nothing here can reach a profile that is not invented, and a character that was made from one is refused.

use std::io::{Read, Write};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use crate::base::Id;
use crate::base::loose::Loose;
use crate::domain::character::{Character, Kind};
use crate::domain::profile::Invented;
use crate::domain::settings::Options;
use crate::formats::{card, profile_file};
use crate::language::foreign::is_foreign;
use crate::language::words::{List, Words};

const VERSION: u64 = 1;
/// Browsers take far more, but mail and chat programs do not.
const MOST_CHARACTERS: usize = 60_000;
const MOST_UNPACKED_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("{0} is made from a profile, and so never goes into a link. Choose another character.")]
    Individualized(String),
    #[error("This is too large for a link, which can have {MOST_CHARACTERS} characters. Export it as a file instead.")]
    TooLarge,
    #[error("This link is damaged, or was cut short when it was copied. Ask for it again.")]
    Damaged,
    #[error("This link was made by a newer Twofold. Reload the page to update it.")]
    Newer,
}

/// One set-up of the Compare view.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub character: Character,
    pub message: String,
    pub options: Options,
}

pub(crate) fn pack(mut json: Value) -> Result<String, LinkError> {
    json["version"] = VERSION.into();
    let (text, mut packed) = (json.to_string(), ZlibEncoder::new(Vec::new(), Compression::best()));
    let packed = packed.write_all(text.as_bytes()).and_then(|()| packed.finish()).expect("memory takes any write");
    let packed = URL_SAFE_NO_PAD.encode(packed);
    if text.len() > MOST_UNPACKED_BYTES || packed.len() > MOST_CHARACTERS {
        Err(LinkError::TooLarge)
    } else {
        Ok(packed)
    }
}

pub(crate) fn unpack(packed: &str) -> Result<Value, LinkError> {
    // A sentence's last mark is often copied along.
    let packed = packed.trim_end_matches(['.', ',', ')', '>', '/', ' ']);
    if packed.len() > MOST_CHARACTERS {
        return Err(LinkError::TooLarge);
    }
    let (bytes, mut text) = (URL_SAFE_NO_PAD.decode(packed).map_err(|_| LinkError::Damaged)?, String::new());
    let read = ZlibDecoder::new(bytes.as_slice()).take(MOST_UNPACKED_BYTES as u64 + 1).read_to_string(&mut text);
    if text.len() > MOST_UNPACKED_BYTES {
        return Err(LinkError::TooLarge);
    }
    let json: Value = read.ok().and_then(|_| serde_json::from_str(&text).ok()).ok_or(LinkError::Damaged)?;
    match json["version"].as_u64() {
        Some(VERSION) => Ok(json),
        Some(_) => Err(LinkError::Newer),
        None => Err(LinkError::Damaged),
    }
}

/// A built-in one by its id, and any other as a card without its files.
pub(crate) fn write_character(character: &Character) -> Result<Value, LinkError> {
    match Character::built_in(character.id.as_str()) {
        _ if character.kind == Kind::Individualized => Err(LinkError::Individualized(character.name.clone())),
        Some(_) => Ok(character.id.as_str().into()),
        None => Ok(card::to_json(character)),
    }
}

/// Its id follows from its content, so opening a link twice adds one character.
pub(crate) fn read_character(json: &Value) -> Result<Character, LinkError> {
    let character = match json.as_str() {
        Some(id) => Character::built_in(id).cloned().ok_or(LinkError::Newer)?,
        None => Character { id: Id::of(json), ..card::from_json(json.clone(), "").map_err(|_| LinkError::Damaged)? },
    };
    if character.kind == Kind::Individualized { Err(LinkError::Individualized(character.name)) } else { Ok(character) }
}

impl Setup {
    pub fn write(&self) -> Result<String, LinkError> {
        self.write_with(None)
    }

    pub fn write_with(&self, profile: Option<&Invented>) -> Result<String, LinkError> {
        let mut json =
            json!({ "character": write_character(&self.character)?, "message": self.message, "options": self.options });
        profile.into_iter().for_each(|profile| json["profile"] = profile_file::write_invented(profile));
        pack(json)
    }

    pub fn read(packed: &str) -> Result<Self, LinkError> {
        Self::read_with_profile(packed).map(|(setup, _)| setup)
    }

    pub fn read_with_profile(packed: &str) -> Result<(Self, Option<Invented>), LinkError> {
        let json = unpack(packed)?;
        let profile =
            json.get("profile").map(profile_file::read_invented).transpose().map_err(|_| LinkError::Damaged)?;
        let options = serde_json::from_str::<Options>(&json["options"].to_string())
            .ok()
            .filter(|options| options.settings.is_valid());
        let (character, message) = (read_character(&json["character"])?, json["message"].text().into());
        Ok((Self { character, message, options: options.ok_or(LinkError::Damaged)? }, profile))
    }
}

/// Whether a message may tell something about its writer, and so goes into a link only when they put it there.
pub fn may_be_personal(message: &str) -> bool {
    let words = Words::new(message);
    // “Tell me a joke” tells nothing, and “Nuts make me ill” does.
    words.mention(List("i, my, mine, myself, we, our"))
        || words.iter().skip(2).any(|word| word == "me")
        || is_foreign(message)
}

/// The rows of a QR code with its quiet zone, where true is dark. Nothing, if `text` is too long.
pub fn qr_modules(text: &str) -> Option<Vec<Vec<bool>>> {
    const QUIET: i32 = 4;
    let code = qrcodegen::QrCode::encode_text(text, qrcodegen::QrCodeEcc::Low).ok()?;
    let side = -QUIET..code.size() + QUIET;
    Some(side.clone().map(|y| side.clone().map(|x| code.get_module(x, y)).collect()).collect())
}

/// The side of a QR code, and an SVG path of its dark modules.
pub fn qr_code(text: &str) -> Option<(usize, String)> {
    let rows = qr_modules(text)?;
    let dark = rows.iter().enumerate().flat_map(|(y, row)| {
        row.iter().enumerate().filter(|(_, is_dark)| **is_dark).map(move |(x, _)| format!("M{x} {y}h1v1h-1z"))
    });
    Some((rows.len(), dark.collect()))
}
