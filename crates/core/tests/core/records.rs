//! Writing one record from several tabs.

use twofold_core::record::{Record, RecordError};

use super::*;

#[test]
fn a_stale_write_keeps_the_changes_of_both_tabs() {
    let first = Record::next(None, 0, Profile::new("Ana"), |_| {}).unwrap();
    let change = |fact: &'static str| move |profile: &mut Profile| profile.add(Fact::new(fact).unwrap()).unwrap();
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
