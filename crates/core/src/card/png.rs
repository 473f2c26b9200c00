//! A card in the text chunks of a PNG. The pixels are never decoded.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use super::assets::{self, PACKING, PICTURE};
use super::{Bundle, CardError, Contents, Files, MOST_FILE_BYTES, json, parse};
use crate::loose::Loose;
use crate::lore;

pub const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const ASSET: &str = "chara-ext-asset_";

struct Chunk<'a> {
    kind: &'a [u8],
    data: &'a [u8],
    /// With its length and checksum.
    whole: &'a [u8],
}

impl Chunk<'_> {
    /// The keyword and what follows it, if this is one of a card's text chunks.
    fn card_text(&self) -> Option<(String, &[u8])> {
        let end = self
            .data
            .iter()
            .position(|&byte| byte == 0)
            .filter(|_| matches!(self.kind, b"tEXt" | b"zTXt" | b"iTXt"))?;
        let keyword = String::from_utf8_lossy(&self.data[..end]);
        let keyword = if keyword.starts_with(ASSET) { keyword.into_owned() } else { keyword.to_lowercase() };
        (["chara", "ccv3", PACKING].contains(&keyword.as_str()) || keyword.starts_with(ASSET))
            .then(|| (keyword, &self.data[end + 1..]))
    }

    /// The bytes that `text` spells in base64. `room` is what may still be unpacked.
    fn payload(&self, text: &[u8], room: &mut usize) -> Result<Vec<u8>, CardError> {
        let damaged = || CardError::DamagedPicture("its card cannot be decoded");
        let (checked, checksum) = self.whole[4..].split_at(self.data.len() + 4);
        if crc32fast::hash(checked).to_be_bytes() != checksum {
            return Err(CardError::DamagedPicture("its card does not match its checksum"));
        }
        let (is_compressed, text) = match (self.kind, text) {
            (b"tEXt", text) => (false, text),
            (b"zTXt", [_method, text @ ..]) => (true, text),
            // A language and a translated keyword come first.
            (b"iTXt", [flag, _method, rest @ ..]) => {
                (*flag != 0, rest.splitn(3, |&byte| byte == 0).nth(2).ok_or_else(damaged)?)
            }
            _ => return Err(damaged()),
        };
        let mut unpacked = Vec::new();
        if is_compressed {
            ZlibDecoder::new(text).take(*room as u64 + 1).read_to_end(&mut unpacked).map_err(|_| damaged())?;
            *room = room.checked_sub(unpacked.len()).ok_or(CardError::UnpacksTooLarge)?;
        }
        let text = if is_compressed { &unpacked } else { text };
        // A few sites leave out the base64.
        assets::decode(text).or_else(|| text.starts_with(b"{").then(|| text.to_vec())).ok_or_else(damaged)
    }
}

/// Up to `IEND`, which is left out.
fn chunks(bytes: &[u8]) -> Result<Vec<Chunk<'_>>, CardError> {
    let cut_short = || CardError::DamagedPicture("it is cut short");
    let (mut rest, mut chunks) = (bytes.strip_prefix(SIGNATURE).ok_or(CardError::UnknownFormat)?, Vec::new());
    loop {
        let length = u32::from_be_bytes(*rest.first_chunk().ok_or_else(cut_short)?) as usize;
        let whole = rest.split_off(..length.saturating_add(12)).ok_or_else(cut_short)?;
        match &whole[4..8] {
            b"IEND" => return Ok(chunks),
            kind => chunks.push(Chunk { kind, data: &whole[8..8 + length], whole }),
        }
    }
}

fn chunk(kind: &[u8], data: &[u8]) -> Vec<u8> {
    let checked = [kind, data].concat();
    [&(data.len() as u32).to_be_bytes(), checked.as_slice(), &crc32fast::hash(&checked).to_be_bytes()].concat()
}

/// The picture of `chunks` without any old card, and with `texts` after its pixels.
fn assemble(chunks: &[Chunk], texts: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = SIGNATURE.to_vec();
    chunks.iter().filter(|chunk| chunk.card_text().is_none()).for_each(|chunk| bytes.extend(chunk.whole));
    for (keyword, payload) in texts {
        bytes.extend(chunk(b"tEXt", format!("{keyword}\0{}", assets::encode(payload)).as_bytes()));
    }
    [bytes, chunk(b"IEND", &[])].concat()
}

pub fn read(bytes: &[u8]) -> Result<Contents, CardError> {
    let (chunks, mut room) = (chunks(bytes)?, MOST_FILE_BYTES);
    let texts: Vec<_> = chunks.iter().filter_map(|chunk| Some((chunk, chunk.card_text()?))).collect();
    let mut find = |wanted: &str| {
        let (chunk, (_, text)) = texts.iter().find(|(_, (keyword, _))| keyword == wanted)?;
        Some(chunk.payload(text, &mut room).and_then(|payload| parse(&payload)))
    };
    let json = find("ccv3").or_else(|| find("chara")).ok_or(CardError::NoCard)??;
    let packing = find(PACKING).and_then(Result::ok).unwrap_or_default();
    let mut files = Files::new();
    for (chunk, (keyword, text)) in &texts {
        if let Some(path) = keyword.strip_prefix(ASSET) {
            files.insert(path.trim_start_matches(':').into(), chunk.payload(text, &mut room)?);
        }
    }
    files.extend((packing["is_stand_in"] != true).then(|| (PICTURE.into(), assemble(&chunks, &[]))));
    Ok(Contents { json, packing, files })
}

pub fn write(mut json: Value, bundle: &Bundle, stand_in: Option<&[u8]>) -> Vec<u8> {
    let plain = plain_picture();
    let own = bundle.picture().filter(|picture| chunks(picture).is_ok());
    let pixels = [own, stand_in, Some(&plain)]
        .into_iter()
        .flatten()
        .find_map(|picture| chunks(picture).ok())
        .unwrap_or_default();
    // A file stands for the pixels only if reading them back gives its very bytes.
    let shown =
        assets::picture_path(&json["data"], &bundle.files).filter(|&path| bundle.files[path] == assemble(&pixels, &[]));
    let names_it = |asset: &&Value| shown.is_some_and(|path| asset["uri"].text().ends_with(path.as_str()));
    let shown =
        shown.filter(|_| json["data"]["assets"].items().iter().filter(names_it).all(|asset| asset["type"] == "icon"));

    let mut texts = Vec::new();
    // Keywords are short, so assets go by number.
    let address = |path: &str, bytes: &[u8]| match shown {
        Some(shown) if shown == path && path == PICTURE => None,
        Some(shown) if shown == path => Some("ccdefault:".into()),
        _ => {
            texts.push((format!("{ASSET}:{}", texts.len()), bytes.to_vec()));
            Some(format!("__asset:{}", texts.len() - 1))
        }
    };
    let mut packing = assets::pack(&mut json, &bundle.files, address).unwrap_or(json!({}));
    if shown.is_none() {
        packing["is_stand_in"] = true.into();
    }
    let mut older = json::as_v2(json.clone());
    for entry in older.pointer_mut("/data/character_book/entries").and_then(Value::as_array_mut).into_iter().flatten() {
        entry["content"] = lore::without_decorators(entry["content"].text()).into();
    }
    let cards =
        [("chara", older), ("ccv3", json), (PACKING, packing)].into_iter().filter(|(_, json)| *json != json!({}));
    texts.splice(0..0, cards.map(|(keyword, json)| (keyword.into(), json.to_string().into_bytes())));
    assemble(&pixels, &texts)
}

/// 400 by 600, the usual shape of a card, in the character's warm colour.
fn plain_picture() -> Vec<u8> {
    let mut pixels = ZlibEncoder::new(Vec::new(), Compression::fast());
    // One bit a pixel, and a filter byte before each row.
    let pixels = pixels.write_all(&[0; 51 * 600]).and_then(|()| pixels.finish()).expect("memory takes any write");
    let header = [&400u32.to_be_bytes()[..], &600u32.to_be_bytes(), &[1, 3, 0, 0, 0]].concat();
    let chunks =
        [chunk(b"IHDR", &header), chunk(b"PLTE", &[0xf5, 0xa8, 0x66]), chunk(b"IDAT", &pixels), chunk(b"IEND", &[])];
    [SIGNATURE.to_vec(), chunks.concat()].concat()
}
