//! Finds every path by which a file names another part of its own crate, inside macros too.

use std::collections::BTreeMap;
use std::fmt;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path from the crate's root, which is empty.
pub type Module = Vec<String>;

pub struct Import {
    pub from: Module,
    /// Never empty. It may end in an item's name, or in `*`.
    pub to: Module,
}

impl fmt::Display for Import {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} uses {}", self.from.join("::"), self.to.join("::"))
    }
}

/// The text of each Rust file under `folder`.
pub fn sources(folder: &str) -> BTreeMap<Module, String> {
    let folder = xtask::shell::root().join(folder);
    let files = xtask::site::files(&folder).unwrap().into_iter().filter(|file| file.extension() == Some("rs".as_ref()));
    let read = |file: std::path::PathBuf| {
        let path = file.strip_prefix(&folder).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_string_lossy().into_owned());
        (names.filter(|name| name != "mod" && name != "lib").collect(), std::fs::read_to_string(&file).unwrap())
    };
    files.map(read).collect()
}

pub fn read(module: &Module, text: &str) -> Vec<Import> {
    let mut paths = Vec::new();
    scan(text.parse().unwrap(), module, &mut paths);
    // The crate's root under another name is as good as all of it.
    let import = |to: Module| Import { from: module.clone(), to: if to.is_empty() { vec!["*".into()] } else { to } };
    paths.into_iter().map(import).collect()
}

fn is_word(token: Option<&TokenTree>, words: &[&str]) -> bool {
    matches!(token, Some(TokenTree::Ident(word)) if words.iter().any(|wanted| word == wanted))
}

fn is_mark(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(found)) if found.as_char() == mark)
}

fn scan(stream: TokenStream, module: &Module, paths: &mut Vec<Module>) {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut place = 0;
    while let Some(token) = tokens.get(place) {
        let next = tokens.get(place + 1);
        if is_word(Some(token), &["crate", "super"]) && (is_mark(next, ':') || is_word(next, &["as"])) {
            place += follow(&tokens[place..], module.clone(), paths);
            continue;
        }
        if let TokenTree::Group(group) = token {
            let name = (place >= 2 && is_word(tokens.get(place - 2), &["mod"])).then(|| tokens[place - 1].to_string());
            scan(group.stream(), &module.iter().cloned().chain(name).collect(), paths);
        }
        place += 1;
    }
}

/// Reads one path from `path` on, with any branches in braces. Returns how many tokens it has.
fn follow(tokens: &[TokenTree], mut path: Module, paths: &mut Vec<Module>) -> usize {
    let mut place = 0;
    loop {
        match tokens.get(place) {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let inside: Vec<_> = group.stream().into_iter().collect();
                for branch in inside.split(|token| is_mark(Some(token), ',')).filter(|branch| !branch.is_empty()) {
                    follow(branch, path.clone(), paths);
                }
                return place + 1;
            }
            token if is_word(token, &["crate"]) => path.clear(),
            token if is_word(token, &["super"]) => drop(path.pop()),
            token if is_word(token, &["self"]) => {}
            token => path.extend(token.map(TokenTree::to_string)),
        }
        if !(is_mark(tokens.get(place + 1), ':') && is_mark(tokens.get(place + 2), ':')) {
            paths.push(path);
            return place + 1;
        }
        place += 3;
    }
}
