//! Where a lesson's file names a character, a profile or a scenario.

use serde_json::Value;

use crate::base::Id;
use crate::base::loose::Loose;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    Character,
    Profile,
    Scenario,
}

impl Sort {
    pub(crate) const ALL: [Self; 3] = [Self::Character, Self::Profile, Self::Scenario];

    /// The field of the file that carries those of this sort, by name.
    pub(crate) fn field(self) -> &'static str {
        ["characters", "profiles", "scenarios"][self as usize]
    }
}

/// Gives each name in a step, or in a scenario's file, to `rename`, and puts the answer in its place.
pub(crate) fn rename<E>(holder: &mut Value, rename: &mut dyn FnMut(Sort, &str) -> Result<Id, E>) -> Result<(), E> {
    let each =
        |list: &'static str| (0..holder.at(list).items().len()).map(move |place| format!("{list}/{place}/character"));
    let characters = ["/compare/character", "/studio", "/lab/setup/character", "/lab/setup/judge"].map(String::from);
    let characters = characters.into_iter().chain(each("/lab/setup/subjects")).chain(each("/cast"));
    let others = [(Sort::Profile, "/as".into()), (Sort::Scenario, "/stage".into())];
    for (sort, pointer) in characters.map(|pointer| (Sort::Character, pointer)).chain(others).collect::<Vec<_>>() {
        if let Some(name) = holder.pointer_mut(&pointer).filter(|name| !name.text().is_empty()) {
            *name = rename(sort, name.text())?.as_str().into();
        }
    }
    Ok(())
}
