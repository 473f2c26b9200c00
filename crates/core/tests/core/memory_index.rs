//! The index that is kept up to date, against one that is made afresh.

use std::collections::HashMap;

use proptest::prelude::*;
use twofold_core::base::vector::Vector;
use twofold_core::domain::conversation::Turn;
use twofold_core::domain::gist::{Gist, Kind};
use twofold_core::domain::uses::{Reason, Use};
use twofold_core::personalize::memory_index::{MemoryIndex, collect};

use super::*;

fn say(conversation: &mut Conversation, parent: Option<Id>, number: u8) {
    let gist = Gist { text: format!("Thing {}", number % 5), kind: Kind::Lasting, vector: Vector::new(&[1.0; 16]) };
    let uses = parent.iter().map(|id| Use { id: id.clone(), reason: Reason::Pinned }).collect();
    let replies = [(Pane::Profile, Reply { uses, ..Reply::default() })].into();
    conversation.add(Turn { gist: Some(gist), replies, ..Turn::new(parent, "", number.into()) }, []);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn it_follows_every_change(changes in prop::collection::vec((0..5, 0..3usize, any::<u8>()), 1..40)) {
        let profiles = ["Ana", "Bo"].map(Profile::new);
        let blank = |place: usize| Conversation::new(Id::of(&place), profiles[place / 2].id.clone());
        let (mut conversations, mut versions) = ([0, 1, 2].map(blank).to_vec(), HashMap::new());
        let (mut index, mut shown, mut chosen) = (MemoryIndex::default(), Vec::new(), 0);
        for ((change, place, number), version) in changes.into_iter().zip(1..) {
            let place = place % conversations.len();
            let conversation = &mut conversations[place];
            versions.insert(conversation.id.clone(), version);
            match change {
                0 | 1 => say(conversation, conversation.head.clone(), number),
                2 => say(conversation, None, number),
                3 => chosen = 1 - chosen,
                _ if conversations.len() > 1 => drop(conversations.remove(place)),
                _ => {}
            }
            if index.update(&conversations, &profiles[chosen].id, |id| versions.get(id).copied().unwrap_or(0)) {
                shown = index.memories(&profiles[chosen]);
            }
            prop_assert_eq!(&shown, &collect(&conversations, &profiles[chosen]));
        }
    }
}

#[test]
fn saving_a_reply_rebuilds_nothing_and_an_unchanged_conversation_is_not_read() {
    let ana = Profile::new("Ana");
    let (mut index, mut stored) = (MemoryIndex::default(), [Conversation::new(Id::random(), ana.id.clone())]);
    say(&mut stored[0], None, 1);
    assert!(index.update(&stored, &ana.id, |_| 1));

    stored[0].turns[0].replies.values_mut().for_each(|reply| reply.text += "One more word");
    assert!(!index.update(&stored, &ana.id, |_| 2));

    stored[0].turns.clear();
    assert!(!index.update(&stored, &ana.id, |_| 2) && index.memories(&ana).len() == 1);
    assert!(index.update(&stored, &ana.id, |_| 3) && index.memories(&ana).is_empty());
}
