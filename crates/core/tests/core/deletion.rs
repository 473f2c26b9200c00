//! What goes with a profile or a character.

use twofold_core::backup::{Backup, Deletion};
use twofold_core::domain::character::Character;
use twofold_core::formats::card::Assets;
use twofold_core::lab::{Experiment, Instrument};
use twofold_core::stage::Run;

use super::*;

/// One record of every kind that a profile can own.
fn belongings(owner: &Profile) -> Backup {
    let (character, mut run) = (Character::of_profile(owner), Run::default());
    run.profile = owner.id.clone();
    Backup {
        assets: vec![Assets::new(character.id.clone(), &Default::default())],
        characters: vec![character],
        profiles: vec![owner.clone()],
        conversations: vec![Conversation::new(Id::random(), owner.id.clone())],
        experiments: vec![Experiment::new(Instrument::Leak, owner.id.clone())],
        runs: vec![run],
        ..Backup::default()
    }
}

fn taken(deletion: &Deletion, records: &Backup) -> [bool; 6] {
    [
        deletion.takes(&records.profiles[0]),
        deletion.takes(&records.characters[0]),
        deletion.assets().any(|id| *id == records.assets[0].id),
        deletion.takes(&records.conversations[0]),
        deletion.takes(&records.experiments[0]),
        deletion.takes(&records.runs[0]),
    ]
}

#[test]
fn a_profile_takes_all_of_its_own_and_nothing_else() {
    let [mut ana, bo] = ["Ana", "Bo"].map(|name| belongings(&Profile::new(name)));
    let (shared, owners) = (BUILT_IN[0].copy(), [ana.profiles[0].id.clone()]);
    let characters = [ana.characters[0].clone(), bo.characters[0].clone(), shared.clone()];
    let deletion = Deletion::of_profiles(owners.clone().into(), &characters);
    assert_eq!(
        (taken(&deletion, &ana), taken(&deletion, &bo), deletion.takes(&shared)),
        ([true; 6], [false; 6], false)
    );

    ana.leave_out(&owners.into());
    assert_eq!(ana, Backup::default());
}

#[test]
fn a_character_takes_only_its_files() {
    let mut ana = belongings(&Profile::new("Ana"));
    // An imported file may give records of two kinds one id.
    ana.conversations[0].id = ana.characters[0].id.clone();
    let deletion = Deletion::of_character(ana.characters[0].id.clone());
    assert_eq!(taken(&deletion, &ana), [false, true, true, false, false, false]);
}
