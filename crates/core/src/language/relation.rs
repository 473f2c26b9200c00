//! Whether a new fact repeats an old one, replaces it, or has nothing to do with it.

use std::collections::BTreeSet;

use super::statements::BEFORE_VERB;
use super::words::{List, Words, stem};

/// Verbs that say the same thing. They are too common to tell two facts apart.
const VERB_KINDS: [(&str, List); 9] = [
    ("live", List("live, lives, living, lived, moved, relocated, based, home")),
    ("work", List("work, works, working, worked, job")),
    ("learn", List("learn, learning, study, studying, studied")),
    ("like", List("like, likes, love, loves, enjoy, adore, prefer, hate, hates, dislike, detest, stand, fan")),
    ("play", List("play, plays, playing, played")),
    ("eat", List("eat, eating, drink, drinking")),
    ("use", List("use, using, switched")),
    ("have", List("have, has, own, keep, got, adopted, bought, sold, died, passed")),
    ("be", List("am, is, are, been, became, turned")),
];
const FILLING: List = List(
    "i, we, my, our, me, s, a, an, the, in, at, on, to, of, for, from, as, with, by, and, or, but, so, very, too, well, any, more, anymore, longer, no, can, it, \
     these, days, instead, called, named, year, years, old, last, week, month, since, away, up, another, yes, used, quit, stopped, gave, started, lot, much",
);
const NEGATIONS: List = List(
    "not, never, no, quit, stopped, gave up, sold, died, passed away, used to, hate, hates, dislike, detest, avoid",
);
const ADDITIONS: List = List("also, too, as well, another, second, both, plus");
const CHANGES: List = List("now, these days, nowadays, changed, became");
const SWAPS: List = List("instead, switched");

/// Cosines between two facts: in other words but the same, and about the same matter.
const SAME: f32 = 0.88;
const RELATED: f32 = 0.55;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Unrelated,
    Repeats,
    Replaces,
}

/// The parts of a fact that decide its relations.
pub struct Claim {
    words: Words,
    kind: Option<&'static str>,
    /// The stems of the words that are particular to it.
    keys: BTreeSet<String>,
    pub is_negative: bool,
}

fn is_particular(word: &str) -> bool {
    !FILLING.has(word) && !BEFORE_VERB.has(word) && VERB_KINDS.iter().all(|(_, verbs)| !verbs.has(word))
}

impl Claim {
    pub fn new(text: &str) -> Self {
        let words = Words::new(text);
        let keys = words.iter().filter(|word| is_particular(word)).map(stem).collect();
        let kind = VERB_KINDS.iter().find(|(_, verbs)| words.mention(*verbs)).map(|(kind, _)| *kind);
        Self { kind, keys, is_negative: words.mention(NEGATIONS), words }
    }

    /// What it is about, without its verb: “horror films”.
    pub fn subject(&self) -> impl Iterator<Item = &str> {
        let before_name = self.words.iter().take_while(|word| !List("called, named").has(word));
        before_name
            .filter(|word| is_particular(word) && !List("favourite, favorite, avoid, hobby, go, every").has(word))
    }

    /// Whether `text` has any of the words that are particular to this.
    pub fn is_echoed_by(&self, text: &str) -> bool {
        Words::new(text).iter().any(|word| self.keys.contains(&stem(word)))
    }

    pub fn is_stated_by(&self, text: &str) -> bool {
        let other = Self::new(text);
        let shares_enough = 2 * self.keys.intersection(&other.keys).count() > self.keys.len();
        shares_enough && other.words.mention(List("i, we, my, our, me"))
    }

    /// The matter of which a person has only one at a time, if this is about one.
    fn slot(&self) -> Option<String> {
        let words: Vec<_> = self.words.iter().filter(|word| !BEFORE_VERB.has(word)).collect();
        let is_number = |word: &str| word.parse::<u8>().is_ok() || NUMBERS.has(word);
        Some(match words[..] {
            _ if self.is_negative => return None,
            ["i" | "we", "live" | "moved" | "relocated", "in" | "to" | "near", ..]
            | ["i" | "we", "am" | "are" | "have", "living" | "based" | "moved", ..]
            | ["my" | "our", "home", "is", "in", ..] => "home".into(),
            ["i", "am" | "turned", age]
            | ["i", "am" | "turned", age, "years" | "last" | "this" | "in" | "on", ..]
            | ["i", "have", "turned", age, ..]
                if is_number(age) =>
            {
                "age".into()
            }
            ["my", "name", ..] | ["call", "me", ..] | ["i", "am", "called", ..] | ["i", "go", "by", ..] => {
                "name".into()
            }
            ["i", "work", "as", ..]
            | ["i", "am" | "started", "working", "as", ..]
            | ["my", "job", "is", ..]
            | ["i", "got", "a", "job", ..]
            | ["i", "got", "a", "new", "job", ..] => "job".into(),
            ["i" | "we", "have" | "own", count, things] if is_number(count) || count == "one" => {
                format!("number of {}", stem(things))
            }
            ["i", "work", "at" | "for", ..] => "employer".into(),
            ["i", "drive", "a" | "an", ..] | ["my", "car", "is", "a" | "an", ..] => "car".into(),
            ["my", "favourite" | "favorite", ref rest @ ..] => format!(
                "favourite {}",
                rest.split(|word| ["is", "are", "s"].contains(word)).next()?.concat().replace("our", "or")
            ),
            ["my", thing @ ("phone" | "laptop" | "computer" | "birthday" | "sport"), "is" | "runs", ..] => thing.into(),
            ["my" | "our", who, "is" | "turned", age, ..] if is_number(age) => format!("age of {who}"),
            _ => return None,
        })
    }

    /// `message` is where this was said, and `similarity` the cosine of the two facts.
    pub fn relation(&self, old: &Self, message: &Words, similarity: f32) -> Relation {
        let says_less = !self.keys.is_empty() && self.keys.is_subset(&old.keys);
        let says_more = !old.keys.is_empty() && old.keys.is_subset(&self.keys);
        let same_kind = self.kind == old.kind;
        if self.is_negative != old.is_negative {
            let is_same_matter = same_kind
                || self.kind.is_none()
                || old.kind.is_none()
                || similarity >= RELATED && old.kind == Some("be");
            // “I don't eat red meat” leaves “I eat meat” standing. An ending does not.
            let ends =
                self.words.mention(List("more, anymore, longer, quit, stopped, gave up, sold, died, passed, now"));
            return if is_same_matter && (says_less || says_more && ends) {
                Relation::Replaces
            } else {
                Relation::Unrelated
            };
        }
        let same_slot = self.slot().is_some() && self.slot() == old.slot();
        let is_title = |claim: &Self| {
            claim.words.start_with(List("i am a, i am an, i became a, i became an, i am now a, i am now an"))
        };
        let both_jobs = [(self, old), (old, self)]
            .iter()
            .any(|(one, other)| is_title(one) && other.slot().as_deref() == Some("job"));
        if says_less && (same_kind || same_slot || both_jobs || similarity >= SAME) || self.words == old.words {
            return Relation::Repeats;
        }
        // People have, like and play many things at once, so “now” alone replaces none of those.
        let is_exclusive = !matches!(self.kind, Some("have" | "like" | "play" | "learn" | "eat"));
        let same_verb = same_kind && (self.kind.is_some() || self.words.iter().nth(1) == old.words.iter().nth(1));
        let has_changed = message.mention(CHANGES) && (both_jobs || is_exclusive && same_verb && similarity >= RELATED);
        let eats_meat = |claim: &Self| {
            !claim.is_negative && claim.words.mention(List("eat meat, eating meat, eat chicken, eat fish"))
        };
        let is_meatless =
            |claim: &Self| claim.words.start_with(List("i am")) && claim.words.mention(List("vegetarian, vegan"));
        let changes_diet = eats_meat(self) && is_meatless(old)
            || is_meatless(self) && (eats_meat(old) || is_meatless(old) && !says_more);
        let is_swapped = message.mention(SWAPS)
            && (similarity >= RELATED || old.is_echoed_by(&self.words.iter().collect::<Vec<_>>().join(" ")));
        let adds_detail = says_more
            && same_kind
            && self.words.iter().take(3).eq(old.words.iter().take(3))
            && self.kind != Some("like");
        if !self.words.mention(ADDITIONS) && (same_slot || changes_diet || has_changed || is_swapped || adds_detail) {
            Relation::Replaces
        } else {
            Relation::Unrelated
        }
    }
}

const NUMBERS: List = List(
    "two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen, fourteen, fifteen, sixteen, seventeen, eighteen, nineteen, twenty, thirty, forty, fifty, sixty, seventy, eighty",
);
