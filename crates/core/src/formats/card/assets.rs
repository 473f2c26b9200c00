//! A card's pictures and other files, which each container addresses in its own way.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CardError, MOST_FILES, MOST_UNPACKED_BYTES};
use crate::base::Id;
use crate::base::loose::Loose;
use crate::base::record::Stored;

/// By their paths in a CHARX archive.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Where the pixels of a PNG card are kept.
pub const PICTURE: &str = "assets/icon/images/main.png";
/// Names the note that [`pack`] leaves: a JSON key, a PNG keyword, and with `.json` a file.
pub const PACKING: &str = "twofold";
const PREFIXES: [&str; 3] = ["embeded://", "embedded://", "__asset:"];
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A character's files as they are stored: apart from it, so that a library opens without reading them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assets {
    /// The character's.
    pub id: Id,
    /// In base64.
    files: BTreeMap<String, String>,
}

impl Assets {
    pub fn new(id: Id, files: &Files) -> Self {
        Self { id, files: files.iter().map(|(path, bytes)| (path.clone(), encode(bytes))).collect() }
    }

    /// Nothing, if one of them is damaged.
    pub fn files(&self) -> Option<Files> {
        self.files.iter().map(|(path, text)| Some((path.clone(), decode(text.as_bytes())?))).collect()
    }
}

impl Stored for Assets {
    const KIND: &'static str = "assets";

    fn id(&self) -> &Id {
        &self.id
    }
}

pub fn encode(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

pub fn decode(text: &[u8]) -> Option<Vec<u8>> {
    BASE64.decode(text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>()).ok()
}

fn ending(path: &str) -> String {
    path.rsplit_once('.').map_or("unknown".into(), |(_, ending)| ending.to_lowercase())
}

pub fn data_url(path: &str, bytes: &[u8]) -> String {
    let kind = match ending(path).as_str() {
        "jpg" => "image/jpeg".into(),
        image @ ("png" | "jpeg" | "webp" | "gif" | "avif") => format!("image/{image}"),
        _ => "application/octet-stream".into(),
    };
    format!("data:{kind};base64,{}", encode(bytes))
}

fn path_of<'a>(asset: &Value, files: &'a Files) -> Option<&'a String> {
    let uri = asset["uri"].text();
    let is_own_picture = asset["type"] == "icon" && uri.starts_with("ccdefault:");
    let path = PREFIXES.iter().find_map(|prefix| uri.strip_prefix(prefix)).or(is_own_picture.then_some(PICTURE))?;
    files.get_key_value(path).map(|(path, _)| path)
}

pub fn picture_path<'a>(data: &Value, files: &'a Files) -> Option<&'a String> {
    let icons = data["assets"].items().iter().filter(|asset| asset["type"] == "icon");
    let main = icons.min_by_key(|icon| icon["name"] != "main").and_then(|icon| path_of(icon, files));
    main.or_else(|| files.get_key_value(PICTURE).map(|(path, _)| path))
}

/// Points the card's assets at their files, by the URIs that `address` gives, and lists the files that
/// no asset names. Returns a note from which [`unpack`] undoes this, if anything changed.
pub fn pack(json: &mut Value, files: &Files, mut address: impl FnMut(&str, &[u8]) -> Option<String>) -> Option<Value> {
    let original = json["data"]["assets"].clone();
    let mut assets: Vec<_> = original.items().iter().map(|asset| (asset.clone(), path_of(asset, files))).collect();
    let has_icon = assets.iter().any(|(asset, _)| asset["type"] == "icon");
    for path in files.keys().filter(|&path| !original.items().iter().any(|asset| path_of(asset, files) == Some(path))) {
        let (kind, name) = if path == PICTURE && !has_icon { ("icon", "main") } else { ("x_file", path.as_str()) };
        assets.push((json!({ "type": kind, "name": name, "ext": ending(path) }), Some(path)));
    }
    for (asset, path) in &mut assets {
        if let Some(uri) = path.and_then(|path| address(path, &files[path])) {
            asset["uri"] = uri.into();
        }
    }
    assets.extract_if(original.items().len().., |(asset, _)| asset["uri"].is_null()).for_each(drop);
    let (assets, paths): (Vec<_>, Vec<_>) = assets.into_iter().unzip();
    (assets != original.items()).then(|| {
        json["data"]["assets"] = assets.into();
        json!({ "version": 1, "assets": original, "paths": paths })
    })
}

/// Returns the card's files, given those that its container `carried`.
pub fn unpack(json: &mut Value, packing: &Value, mut carried: Files) -> Result<Files, CardError> {
    let assets = json["data"]["assets"].items().to_vec();
    // Another program may have changed the list since.
    let paths = Some(packing["paths"].items()).filter(|paths| packing["version"] == 1 && paths.len() == assets.len());
    let (mut files, mut moved, mut total) = (Files::new(), Vec::new(), 0);
    for (index, asset) in assets.iter().enumerate() {
        let inline =
            asset["uri"].text().strip_prefix("data:").and_then(|url| decode(url.split_once(";base64,")?.1.as_bytes()));
        let source = path_of(asset, &carried);
        total += inline.as_ref().or(source.map(|path| &carried[path])).map_or(0, Vec::len);
        if total > MOST_UNPACKED_BYTES || index > MOST_FILES {
            return Err(CardError::UnpacksTooLarge);
        }
        match (paths.and_then(|paths| paths[index].as_str()), inline, source) {
            (Some(path), Some(bytes), _) => _ = files.insert(path.into(), bytes),
            (Some(path), None, Some(source)) => {
                files.insert(path.into(), carried[source].clone());
                moved.push(source.clone());
            }
            (None, Some(bytes), _) => {
                let path = format!("assets/inline/{index}.{}", crate::base::text::file_stem(asset["ext"].text()));
                json["data"]["assets"][index]["uri"] = format!("{}{path}", PREFIXES[0]).into();
                files.insert(path, bytes);
            }
            _ => {}
        }
    }
    match &packing["assets"] {
        _ if paths.is_none() || !json["data"].is_object() => {}
        Value::Null => _ = json["data"].take_out("assets"),
        original => json["data"]["assets"] = original.clone(),
    }
    carried.retain(|path, _| !moved.contains(path));
    carried.extend(files);
    let is_unsafe =
        |path: &&String| path.split(['/', '\\']).any(|part| ["", ".."].contains(&part)) || path.len() > 1000;
    match carried.keys().find(is_unsafe) {
        Some(path) => {
            Err(CardError::DamagedArchive(format!("“{}” is no path inside it", crate::base::text::shorten(path, 60))))
        }
        None if carried.len() > MOST_FILES || carried.values().map(Vec::len).sum::<usize>() > MOST_UNPACKED_BYTES => {
            Err(CardError::UnpacksTooLarge)
        }
        None => Ok(carried),
    }
}
