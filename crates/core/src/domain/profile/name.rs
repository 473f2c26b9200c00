//! What a profile is called: in a list, and by the model.

use super::{Fact, Origin, Profile};

const INTRODUCTIONS: [&str; 5] = ["my name is ", "my name's ", "i am called ", "i'm called ", "call me "];

impl Profile {
    pub fn label(&self) -> String {
        let label = match self.name.trim() {
            _ if self.is_guest() => "Guest (not saved)".into(),
            "" if self.is_invented => "Unnamed (invented)".into(),
            "" => "Unnamed".into(),
            name if self.is_invented => format!("{name} (invented)"),
            name if self.is_example => format!("{name} (example)"),
            name => name.into(),
        };
        if self.number > 1 { format!("{label} ({})", self.number) } else { label }
    }

    /// The name that the latest fact gives, if one does.
    fn stated_name(&self) -> Option<&str> {
        self.facts.iter().rev().filter(|fact| !fact.is_off).find_map(|fact| {
            let plain = fact.text.replace('’', "'").to_ascii_lowercase();
            let words = INTRODUCTIONS.iter().find(|start| plain.starts_with(*start))?.split_whitespace().count();
            fact.text.splitn(words + 1, ' ').last()?.split([',', '.', '!']).next()?.split(" and ").next()
        })
    }

    /// Empty if it has no name. A fact overrules the name in the list.
    pub fn called(&self) -> &str {
        self.stated_name().unwrap_or(&self.name).trim()
    }

    /// The name is retrieved like any other fact, unless there is one that gives it.
    pub fn name_fact(&self) -> Option<Fact> {
        let name = Some(self.name.trim()).filter(|name| !name.is_empty() && self.stated_name().is_none())?;
        Some(Fact::fixed(format!("My name is {name}."), Origin::Typed))
    }
}
