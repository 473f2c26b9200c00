//! The stored form of everything that a user makes, and the rule for writing it from several tabs.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::Id;

pub const VERSION: u32 = 1;

pub trait Stored: Clone + PartialEq + Serialize + DeserializeOwned {
    /// Names the object store, and the kind of record in messages.
    const KIND: &'static str;
    fn id(&self) -> &Id;

    /// A guest's records live in memory only.
    fn is_kept(&self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record<T> {
    version: u32,
    /// Counts the writes. The first is 1.
    pub revision: u64,
    pub data: T,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("it was saved by a newer Twofold (format {0})")]
    Newer(u32),
    #[error("it is damaged ({0})")]
    Damaged(String),
}

impl<T: Stored> Record<T> {
    pub fn read(json: &str) -> Result<Self, RecordError> {
        let damaged = |error: serde_json::Error| RecordError::Damaged(error.to_string());
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
            #[serde(rename = "data")]
            _data: Option<IgnoredAny>,
        }
        match serde_json::from_str::<Versioned>(json).map_err(damaged)?.version {
            version if version > VERSION => Err(RecordError::Newer(version)),
            _ => serde_json::from_str(json).map_err(damaged),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("plain data serializes")
    }

    /// What to write, decided inside the writing transaction.
    ///
    /// `mine` is revision `seen` with this tab's changes made. If another tab has written since,
    /// `replay` makes those changes to its version instead, so that neither tab's work is lost.
    /// What cannot be read is never replaced.
    pub fn next(stored: Option<&str>, seen: u64, mine: T, replay: impl FnOnce(&mut T)) -> Result<Self, RecordError> {
        let (revision, data) = match stored.map(Self::read).transpose()? {
            Some(mut theirs) if theirs.revision != seen => {
                replay(&mut theirs.data);
                (theirs.revision, theirs.data)
            }
            _ => (seen, mine),
        };
        Ok(Self { version: VERSION, revision: revision + 1, data })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    #[test]
    fn a_stale_write_keeps_the_changes_of_both_tabs() {
        let first = Record::next(None, 0, Profile::new("Ana"), |_| {}).unwrap();
        let change = |fact: &'static str| {
            move |profile: &mut Profile| profile.add(crate::profile::Fact::new(fact).unwrap()).unwrap()
        };
        let [mut theirs, mut mine] = [first.data.clone(), first.data.clone()];
        change("I row.")(&mut theirs);
        change("I sing.")(&mut mine);

        let second = Record::next(Some(&first.to_json()), 1, theirs, |_| panic!("nothing came between")).unwrap();
        let third = Record::next(Some(&second.to_json()), 1, mine, change("I sing.")).unwrap();
        assert_eq!(third.revision, 3);
        assert_eq!(third.data.facts.iter().map(|fact| fact.text.as_str()).collect::<Vec<_>>(), ["I row.", "I sing."]);
    }

    #[test]
    fn what_cannot_be_read_is_never_replaced() {
        let write = |stored| Record::next(Some(stored), 0, Profile::new("Ana"), |_| {}).unwrap_err();
        assert_eq!(write(r#"{"version":9,"shape":"unknown"}"#), RecordError::Newer(9));
        assert!(matches!(write(r#"{"version":1,"revision":1,"data":7}"#), RecordError::Damaged(_)));
        assert!(matches!(write("{"), RecordError::Damaged(_)));
    }
}
