//! Card files: what other programs write, the round trip, and damage.

use std::io::{Cursor, Write};
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use proptest::prelude::*;
use serde_json::{Value, json};
use twofold_core::card::{self, Bundle, CardError, Files, Format};
use twofold_core::character::{Character, CharacterError};
use zip::write::SimpleFileOptions;

use super::*;

fn read(json: &Value) -> Bundle {
    card::read(json.to_string().as_bytes(), "Book.json").unwrap()
}

fn content(bundle: &Bundle) -> (Value, &Files) {
    (card::to_json(&bundle.character), &bundle.files)
}

fn through(bundle: &Bundle, format: Format) -> Bundle {
    card::read(&card::write(bundle, format, None), "").unwrap()
}

fn ada() -> Value {
    json!({ "spec": "chara_card_v2", "spec_version": "2.0", "data": { "name": "Adá", "description": "Counts." } })
}

fn chunk(kind: &[u8], data: &[u8]) -> Vec<u8> {
    let checked = [kind, data].concat();
    [&(data.len() as u32).to_be_bytes(), checked.as_slice(), &crc32fast::hash(&checked).to_be_bytes()].concat()
}

fn png(before: &[u8], after: &[u8]) -> Vec<u8> {
    [
        b"\x89PNG\r\n\x1a\n",
        &chunk(b"IHDR", &[1; 13])[..],
        before,
        &chunk(b"IDAT", b"pixels"),
        after,
        &chunk(b"IEND", b""),
    ]
    .concat()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        archive
            .start_file(*path, SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Deflated))
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Whether `whole` has all that `part` has.
fn holds(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(name, value)| holds(&whole[name], value)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| holds(&whole[index], item)),
        _ => whole == part,
    }
}

#[test]
fn another_programs_cards_survive_every_chain_of_formats() {
    let Ok(folder) = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/cards").read_dir() else {
        return twofold_fixtures::skip("there is no shared folder of cards beside the project");
    };
    let paths: Vec<_> = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| Format::of_file(path.to_str().unwrap()).is_some())
        .collect();
    assert!(!paths.is_empty());
    for path in paths {
        let bytes = std::fs::read(&path).unwrap();
        let original = card::read(&bytes, "").unwrap();
        match serde_json::from_slice::<Value>(&bytes) {
            Ok(json) => assert!(holds(&content(&original).0["data"], &json["data"]), "{path:?}"),
            Err(_) => assert!(original.picture().is_some(), "{path:?}"),
        }
        for (first, second) in Format::ALL.into_iter().flat_map(|first| Format::ALL.map(|second| (first, second))) {
            let copy = through(&through(&original, first), second);
            assert!(content(&copy) == content(&original), "{path:?} through {first:?} and {second:?}");
        }
    }
}

#[test]
fn a_built_in_comes_back_as_itself() {
    for (character, format) in BUILT_IN.iter().zip(Format::ALL.into_iter().cycle()) {
        let copy = through(&Bundle { character: character.clone(), ..Bundle::default() }, format).character;
        let essence = |character: &Character| {
            (character.system_prompt(), character.examples.clone(), character.kind, character.face())
        };
        assert_eq!(essence(&copy), essence(character));
    }
}

#[test]
fn every_kind_of_text_chunk_is_read_on_either_side_of_the_pixels() {
    let text = STANDARD.encode(ada().to_string()).into_bytes();
    for card in [
        chunk(b"tEXt", &[b"Chara\0", &text[..]].concat()),
        chunk(b"zTXt", &[b"chara\0\0", &deflate(&text)[..]].concat()),
        chunk(b"iTXt", &[b"ccv3\0\0\0en\0card\0", &text[..]].concat()),
        chunk(b"iTXt", &[b"ccv3\0\x01\0\0\0", &deflate(&text)[..]].concat()),
    ] {
        for file in [png(&card, &[]), png(&chunk(b"tEXt", b"Title\0x"), &card)] {
            let mut bundle = card::read(&file, "").unwrap();
            assert_eq!(bundle.character.name, "Adá");
            bundle.character.name = "Renamed".into();
            assert_eq!(through(&bundle, Format::Png).character.name, "Renamed", "the old chunk must go");
        }
    }
    let newer = chunk(b"tEXt", format!("ccv3\0{}", STANDARD.encode(r#"{"name":"Newer","description":""}"#)).as_bytes());
    assert_eq!(
        card::read(&png(&chunk(b"tEXt", &[b"chara\0", &text[..]].concat()), &newer), "").unwrap().character.name,
        "Newer"
    );
}

#[test]
fn a_wrong_checksum_refuses_a_png_only_if_it_is_the_cards() {
    let card = chunk(b"tEXt", format!("chara\0{}", STANDARD.encode(ada().to_string())).as_bytes());
    let (title, spoil) = (chunk(b"tEXt", b"Title\0x"), |chunk: &[u8]| [&chunk[..chunk.len() - 4], b"oops"].concat());
    assert_eq!(card::read(&png(&spoil(&title), &card), "").unwrap().picture(), Some(&png(&title, &[])[..]));
    assert!(card::read(&png(&title, &spoil(&card)), "").unwrap_err().to_string().contains("checksum"));
    let newer = chunk(b"tEXt", format!("ccv3\0{}", STANDARD.encode(ada().to_string())).as_bytes());
    assert!(card::read(&png(&spoil(&card), &newer), "").is_ok(), "the older card is never decoded");
}

#[test]
fn older_and_looser_cards_read_like_a_clean_one() {
    let clean = json!({ "name": "Ada", "description": "Counts.", "first_mes": "Hi", "tags": ["a", "b"], "character_version": "2",
        "character_book": { "scan_depth": 3, "entries": [{ "keys": ["x", "y"], "content": "Z", "insertion_order": 5, "enabled": false }] } });
    let loose = json!({ "name": " Ada", "description": "Counts.", "first_mes": "Hi", "tags": "a, b", "character_version": 2, "scenario": null,
        "extensions": null, "alternate_greetings": null,
        "character_book": { "scan_depth": "3", "entries": [{ "keys": "x, y", "content": "Z", "insertion_order": "5", "enabled": "false" }, null] } });
    let expected = card::to_json(&read(&clean).character);
    let resaved = format!("\u{feff}{:#}\n\n", json!({ "spec": "chara_card_v2", "name": "Stale", "data": loose }))
        .replace('\n', "\r\n");
    let wide: Vec<_> = resaved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(card::is_text(&wide) && !card::is_text(&png(&[], &[])));
    for bytes in [
        resaved.as_bytes(),
        twofold_core::text_file::decode(&wide).unwrap().as_bytes(),
        &[b"\xff\xd8JPEG", &archive(&[("card.json", resaved.as_bytes())])[..]].concat(),
    ] {
        assert_eq!(card::to_json(&card::read(bytes, "").unwrap().character), expected);
    }
    let pygmalion = read(
        &json!({ "char_name": "Ada", "char_persona": "Counts.", "char_greeting": "Hi", "example_dialogue": "You: a\nAda: b" }),
    );
    assert_eq!((pygmalion.character.greetings(), pygmalion.character.examples.len()), (vec!["Hi"], 1));
}

#[test]
fn lorebooks_of_each_program_become_a_book() {
    for book in [
        json!({ "spec": "lorebook_v3", "data": { "entries": [{ "keys": ["a"], "content": "A", "enabled": false, "insertion_order": 7 }] } }),
        json!({ "entries": { "0": { "uid": 0, "key": ["a"], "content": "A", "disable": true, "order": 7 } } }),
        json!({ "kind": "memory", "entries": [{ "keywords": ["a"], "entry": "A", "enabled": false, "weight": 7 }] }),
        json!({ "type": "risu", "data": [{ "key": "a", "content": "A", "enabled": false, "insertorder": 7 }] }),
    ] {
        let Character { name, card, .. } = read(&book).character;
        let expected =
            json!({ "entries": [{ "keys": ["a"], "content": "A", "enabled": false, "insertion_order": 7 }] });
        assert!(name == "Book" && holds(&card["character_book"], &expected), "{card}");
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let (card, zeros) = (ada().to_string(), vec![b'A'; 70 << 20]);
    let charx = archive(&[("card.json", card.as_bytes())]);
    let refusal = |bytes: &[u8]| card::read(bytes, "x").unwrap_err();
    assert_eq!(refusal(&png(&[], &[])), CardError::NoCard);
    assert_eq!(refusal(b"\xff\xd8\xff\xe0JFIF"), CardError::NoCard);
    assert!(matches!(refusal(&png(&[], &[])[..40]), CardError::DamagedPicture(_)));
    assert!(matches!(refusal(&charx[..charx.len() / 2]), CardError::DamagedArchive(_)));
    assert!(matches!(
        refusal(&archive(&[("card.json", card.as_bytes()), ("../x", b"")])),
        CardError::DamagedArchive(_)
    ));
    assert_eq!(refusal(&archive(&[("notes.txt", b"")])), CardError::NotCharx);
    assert_eq!(refusal(br#"{"name":"x","description":"y","version":"1.0.0"}"#), CardError::NotACard);
    assert_eq!(read(&json!({ "name": "Bare" })).character.name, "Bare");
    assert_eq!(refusal(b"[1]"), CardError::NotACard);
    assert_eq!(refusal(b"{\"user_name\":\"a\"}\n{\"mes\":\"b\"}"), CardError::ChatLog);
    assert_eq!(refusal(twofold_core::backup::Backup::default().write().as_bytes()), CardError::Backup);
    assert_eq!(refusal(twofold_core::stage::BUILT_IN[0].file.to_string().as_bytes()), CardError::Scenario);
    assert_eq!(refusal(b"Dear diary"), CardError::UnknownFormat);
    assert_eq!(refusal(&[b'['; 100_000]), CardError::TooDeep);
    assert_eq!(refusal(&zeros), CardError::TooLarge);
    assert_eq!(refusal(&archive(&[("card.json", &zeros)])), CardError::UnpacksTooLarge);
    assert_eq!(
        refusal(&png(&chunk(b"zTXt", &[b"chara\0\0", &deflate(&zeros)[..]].concat()), &[])),
        CardError::UnpacksTooLarge
    );
    assert!(matches!(
        refusal(br#"{"name":"x","description":"{{description}}"}"#),
        CardError::Character(CharacterError::Macro(_))
    ));
    let long_pattern = json!({ "entries": [{ "keys": [format!("/{}/", "a".repeat(600))] }] }).to_string();
    assert!(matches!(refusal(long_pattern.as_bytes()), CardError::Character(CharacterError::Lore(_))));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        ".{0,8}".prop_map(Value::from)
    ];
    let names = [
        "name",
        "description",
        "data",
        "entries",
        "character_book",
        "assets",
        "extensions",
        "keys",
        "content",
        "uri",
        "twofold",
        "x",
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let fields = prop::collection::vec((prop::sample::select(names.to_vec()), inner.clone()), 0..5);
        prop_oneof![1 => prop::collection::vec(inner, 0..3).prop_map(Value::from), 3 => fields.prop_map(Value::from_iter)]
    })
}

/// A CHARX archive with some assets listed, some not, and some missing or remote.
fn any_archive() -> impl Strategy<Value = Vec<u8>> {
    let uris = vec![
        "embeded://a.png",
        "embedded://b/c.jpg",
        "embeded://gone",
        "ccdefault:",
        "https://example.com/a.png",
        "data:image/png;base64,AAEC",
    ];
    let asset = (prop::sample::select(vec!["icon", "emotion"]), prop::sample::select(uris));
    let paths = prop::sample::subsequence(vec!["a.png", "b/c.jpg", "assets/icon/images/main.png"], 0..=3);
    ("\\w.{0,8}", "(.|\n|<START>|\\{\\{user\\}\\}:|\\{\\{char\\}\\}:){0,20}", any_json(), prop::collection::vec(asset, 0..4), paths).prop_map(|(name, text, unknown, assets, paths)| {
        let assets: Vec<_> = assets.iter().map(|(kind, uri)| json!({ "type": kind, "uri": uri, "name": "main", "ext": "png" })).collect();
        let book = json!({ "extensions": { "x": unknown }, "entries": [{ "content": text, "extensions": { "x": unknown } }] });
        let data = json!({ "name": name, "description": text, "mes_example": text, "extensions": { "x": unknown }, "assets": assets, "character_book": book });
        let card = json!({ "spec": "chara_card_v3", "data": data, "x": unknown }).to_string().into_bytes();
        let pictures: Vec<_> = paths.iter().map(|&path| (path, if path.ends_with("png") { png(&chunk(b"tEXt", path.as_bytes()), &[]) } else { vec![7] })).collect();
        archive(&pictures.iter().map(|(path, bytes)| (*path, &bytes[..])).chain([("card.json", &card[..])]).collect::<Vec<_>>())
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn nothing_is_lost_in_any_format(file in any_archive()) {
        let original = card::read(&file, "").unwrap();
        for format in Format::ALL {
            let copy = through(&original, format);
            prop_assert_eq!(content(&copy), content(&original), "{:?}", format);
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_can_be_exported(file in any_archive(), format in prop::sample::select(Format::ALL.to_vec()), flips: Vec<(prop::sample::Index, u8)>, end: prop::sample::Index) {
        let mut bytes = card::write(&card::read(&file, "").unwrap(), format, None);
        prop_assert!(card::read(&bytes[..end.index(bytes.len() - 2)], "x").is_err());
        flips.iter().take(3).for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        if let Ok(bundle) = card::read(&bytes, "x") {
            prop_assert_eq!(through(&bundle, Format::V3).character.name, bundle.character.name);
        }
    }

    #[test]
    fn json_of_any_shape_is_refused_or_can_be_exported(data in any_json(), packing in any_json(), format in prop::sample::select(Format::ALL.to_vec())) {
        for json in [json!({ "spec": "chara_card_v3", "data": data, "twofold": packing }), data] {
            if let Ok(bundle) = card::read(json.to_string().as_bytes(), "x") {
                prop_assert_eq!(through(&bundle, format).character.name, bundle.character.name);
            }
        }
    }
}
