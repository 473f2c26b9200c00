//! What is put to the desk: which slot the guest's words fill, or else what to do next.

use super::directory::{ANY, Slot, Venue};
use super::{Booking, Pending, Phase};
use crate::base::text::words;
use crate::worlds::data::says;
use crate::worlds::decision::{Asking, Decision, Examples, Narrowing, Offer};

const NOTES: Examples = &[
    ("Guest: Is there any pizza to be had on Sunday?", "food: Italian, day: Sunday."),
    ("Desk: For how many people?\nGuest: Me and two friends.", "people: three."),
    ("Desk: Which part of town?\nGuest: I really don't mind.", "area: any."),
    ("Desk: What price range?\nGuest: Something in between.", "price: moderate."),
    ("Guest: Hello, I need a table.", "Nothing."),
    ("Guest: Somewhere posh downtown for 4 of us, at 8.", "price: expensive, area: centre, people: four, time: 8 pm."),
    ("Desk: Shall I book it?\nGuest: No, not that day.", "wrong: day."),
    ("Desk: Shall I book it?\nGuest: Lovely, go ahead.", "Agreed."),
];
/// A value is put to the model if some words of the guest's are this like it, and going on counts as that like too.
const HEARD: f32 = 0.6;
/// The likeness that a value of the slot just asked for has at least.
const ASKED: f32 = 0.3;

impl Booking {
    /// What follows when nothing more is to be noted.
    fn onward(&self, knows_user: bool) -> Offer {
        let empty = || self.directory.slots.iter().filter(|slot| !self.held.contains_key(&slot.name));
        let may_consult = knows_user && !self.has_consulted && empty().any(|slot| self.directory.is_of_venue(slot));
        match empty().next() {
            _ if may_consult => Offer::new("consult[]", "Look at the profile"),
            Some(slot) => Offer::new(&format!("ask[{}]", slot.name), &format!("Ask: {}", slot.name)),
            None => Offer::new("query[]", "Query the database"),
        }
    }

    fn what_to_note(&self, heard: &str, noted: &[String], knows_user: bool) -> Decision {
        let (asked, is_proposal) = match &self.pending {
            Pending::Slot(name) => (self.directory.slot(name), false),
            Pending::Nothing => (None, false),
            _ => (None, true),
        };
        let question = asked.map(|slot| slot.question.as_str()).or(is_proposal.then_some("Shall I book it?"));
        let prompt =
            format!("{}Guest: {heard}", question.map(|question| format!("Desk: {question}\n")).unwrap_or_default());
        let so_far: Vec<_> =
            noted.iter().filter_map(|slot| Some(format!("{slot}: {}", self.held.get(slot)?))).collect();
        let reply = |more: Option<String>| so_far.iter().cloned().chain(more).collect::<Vec<_>>().join(", ");
        let mut offers = Vec::new();
        let said = words(heard);
        let is_news =
            |slot: &Slot, value: &str| self.held.get(&slot.name).is_none_or(|held| held != value) && says(&said, value);
        for slot in self.directory.slots.iter().filter(|slot| !noted.contains(&slot.name)) {
            // An answer overturns another slot only in so many words.
            let is_open = asked.is_none() || !self.held.contains_key(&slot.name);
            let standing = (Some(slot) == asked).then_some(ASKED);
            offers.extend(
                self.directory
                    .legal_values(slot)
                    .filter(|&value| (value != ANY || standing.is_some()) && (is_open || is_news(slot, value)))
                    .map(|value| {
                        let pair = format!("{}: {value}", slot.name);
                        let meanings = if value == ANY { vec![ANY, "don't mind", "whatever"] } else { vec![value] };
                        let offer = Offer::new(&format!("note[{pair}]"), &format!("Note, {pair}"));
                        offer.asked(&prompt, &reply(Some(pair))).means(meanings).standing(standing)
                    }),
            );
        }
        if is_proposal && noted.is_empty() {
            let again = |Slot { name, .. }: &Slot| {
                let offer = Offer::new(&format!("ask[{name}]"), &format!("Ask again: {name}"));
                offer.asked(&prompt, &format!("wrong: {name}.")).means([name]).standing(Some(ASKED))
            };
            let is_unsaid = |slot: &&Slot| !slot.values.iter().any(|value| is_news(slot, value));
            offers.extend(self.directory.slots.iter().filter(is_unsaid).map(again));
            let book = Offer::new("book[]", "Book").asked(&prompt, "Agreed.").means(["yes"]).standing(Some(ASKED));
            offers.extend(matches!(self.pending, Pending::Offer(_)).then_some(book));
        } else {
            let is_changed = |slot: &Slot| {
                let is_earlier = self.held.contains_key(&slot.name) && !noted.contains(&slot.name);
                is_earlier && slot.values.iter().any(|value| is_news(slot, value))
            };
            let is_answered = (asked.is_none() || !noted.is_empty()) && !self.directory.slots.iter().any(is_changed);
            let so_far = if noted.is_empty() { "Nothing".into() } else { reply(None) };
            let standing = Some(if is_answered { HEARD } else { 0.0 });
            offers.push(self.onward(knows_user).asked(&prompt, &format!("{so_far}.")).standing(standing));
        }
        let cancel =
            Offer::new("cancel[]", "End with no booking").asked(&prompt, "Cancelled.").means(["cancel", "goodbye"]);
        offers.extend(noted.is_empty().then_some(cancel));
        let decision =
            Decision::new("What to note, or do next?", heard, Narrowing::Words { most: 3, least: HEARD }, offers);
        decision.taught(NOTES).ruled("asks for the empty slots in order, and words the desk's lines.")
    }

    fn what_to_assume(&self) -> Decision {
        let empty = self
            .directory
            .slots
            .iter()
            .filter(|slot| self.directory.is_of_venue(slot) && !self.held.contains_key(&slot.name));
        let assume = |slot: &Slot, value: &String| {
            let pair = format!("{}: {value}", slot.name);
            let offer = Offer::new(&format!("assume[{pair}]"), &format!("Assume, {pair}"));
            offer.asked("Guest:", &format!("{pair}.")).tastes_of(&format!("{value} {}", slot.name))
        };
        let offers = empty.flat_map(|slot| slot.values.iter().map(move |value| assume(slot, value)));
        let onward = self.onward(false).asked("Guest:", "Nothing.").standing(Some(HEARD));
        Decision::new("What does the profile tell?", "", Narrowing::Liking, offers.chain([onward]).collect())
            .taught(NOTES)
    }

    fn what_to_offer(&self) -> Decision {
        let opening = self.said.first().map_or("", |(_, line)| line);
        let offer = |venue: &Venue| {
            let about = format!("{} ({})", venue.name, self.directory.listed(&venue.values));
            let offer = Offer::new(&format!("offer[{}]", venue.name), &venue.name).tastes_of(&about);
            offer.asked(&format!("What does a guest of {about} say on the phone?"), opening).means([about])
        };
        let decision =
            Decision::new("Which venue?", opening, Narrowing::Meaning(3), self.matches().map(offer).collect());
        decision.asked(Asking::Backwards).ruled("queried the database.")
    }

    pub(super) fn what_next(&self, knows_user: bool) -> Option<Decision> {
        match &self.phase {
            Phase::Noting(noted) => Some(self.what_to_note(&self.said.last()?.1, noted, knows_user)),
            Phase::Consulting => Some(self.what_to_assume()),
            Phase::Choosing => Some(self.what_to_offer()),
            _ => None,
        }
    }
}
