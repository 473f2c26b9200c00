//! The rules of `docs/architecture.md` that can be read off the source.
#![cfg(not(target_arch = "wasm32"))]

mod imports;

use std::collections::{BTreeMap, BTreeSet};

use imports::{Import, Module, sources};

/// Lowest first. Each may use only those before it.
const CORE: &str = "base domain language asking personalize chat formats report lab worlds stage lesson recording \
    backup keeping released";
const PAGE: &str = "browser route storage files undo widgets choices workspace drafts model report links \
    profile characters compare lab stage lessons device notices intake app";

/// A name that is no layer is the crate's own re-export, which could lead anywhere.
fn pointing_back(imports: &[Import], layers: &str) -> Vec<String> {
    let place = |module: &Module| layers.split_whitespace().position(|layer| module[0] == layer);
    let is_allowed =
        |import: &Import| matches!((place(&import.from), place(&import.to)), (Some(from), Some(to)) if to <= from);
    imports.iter().filter(|import| !import.from.is_empty() && !is_allowed(import)).map(Import::to_string).collect()
}

/// Those of `folders` that reach themselves through the modules beside them, at any depth.
fn in_cycles(imports: &[Import], folders: &BTreeSet<Module>) -> Vec<String> {
    let mut neighbours = BTreeMap::<&[String], BTreeSet<&[String]>>::new();
    for Import { from, to } in imports {
        if let Some(fork) = from.iter().zip(to).position(|(from, to)| from != to) {
            neighbours.entry(&from[..=fork]).or_default().insert(&to[..=fork]);
        }
    }
    let is_in_cycle = |folder: &&Module| {
        let (mut reached, mut next) = (BTreeSet::new(), vec![folder.as_slice()]);
        while let Some(module) = next.pop() {
            next.extend(neighbours.get(module).into_iter().flatten().filter(|&&other| reached.insert(other)));
        }
        reached.contains(folder.as_slice())
    };
    folders.iter().filter(is_in_cycle).map(|folder| folder.join("::")).collect()
}

#[test]
fn imports_point_one_way() {
    for (folder, layers) in [("crates/core/src", CORE), ("src", PAGE)] {
        let sources = sources(folder);
        let imports: Vec<_> = sources.iter().flat_map(|(module, text)| imports::read(module, text)).collect();
        let found: BTreeSet<_> = sources.keys().filter_map(|module| Some(module.first()?.as_str())).collect();
        assert_eq!(found, layers.split_whitespace().collect(), "every module of {folder} needs its place in the order");
        assert_eq!(pointing_back(&imports, layers), [""; 0], "in {folder}");

        let folders = sources.keys().filter_map(|module| Some(module.split_last()?.1.to_vec())).collect();
        assert_eq!(in_cycles(&imports, &folders), [""; 0], "in {folder}");
    }
}

fn imports_of(module: &str, text: &str) -> Vec<Import> {
    imports::read(&module.split("::").map(String::from).collect(), text)
}

#[test]
fn an_import_that_points_back_is_found_however_it_is_spelled() {
    for text in [
        "use crate::high::Thing;",
        "pub use crate::{low::a, high::{self, b}};",
        "use super::super::high as other;",
        "fn f() { view! { <p>{crate::high::g()}</p> } }",
        "mod tests { use super::super::super::high::*; }",
        "use crate::Reexported;",
        "use crate::*;",
        "use super::super::*;",
    ] {
        assert!(!pointing_back(&imports_of("low::file", text), "low high").is_empty(), "{text}");
    }
    let innocent =
        "/// See [`crate::high`].\npub(crate) use super::high; pub(super) fn f() {} mod tests { use super::*; }";
    assert_eq!(pointing_back(&imports_of("low::file", innocent), "low high"), [""; 0]);
}

#[test]
fn a_cycle_through_a_folder_is_found_inside_a_layer() {
    let mut imports = imports_of("layer::folder::file", "use crate::layer::first::A;");
    imports.extend(imports_of("layer::first", "use super::second::B;"));
    let folders = [vec!["layer".into()], vec!["layer".into(), "folder".into()]].into();
    assert_eq!(in_cycles(&imports, &folders), [""; 0]);
    imports.extend(imports_of("layer::second", "use super::folder::C;"));
    assert_eq!(in_cycles(&imports, &folders), ["layer::folder"]);
}

#[test]
fn only_the_kernels_may_be_unsafe() {
    let sources = sources("crates").into_iter().chain(sources("src"));
    let lifting = sources.filter(|(_, text)| text.contains("unsafe_code")).map(|(module, _)| module.join("/"));
    assert_eq!(lifting.collect::<Vec<_>>(), ["engine/src/kernels"]);
}
