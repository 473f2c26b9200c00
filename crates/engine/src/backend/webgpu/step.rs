//! A step's feeds as the words that `step.wgsl` describes, and the words that come back as answers.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use twofold_interface::placement::Fault;

use super::constants::Constants;
use super::pages::Pages;
use crate::MOST_STEP_TOKENS;
use crate::backend::{Answer, Draw, Feed, MOST_ALTERNATIVES, MOST_LOGIT_ROWS, MOST_SEQUENCES, Shortlist, Want};
use crate::control::Directions;
use crate::kernels::Rotation;

/// A sequence that is writing gets its token beyond the step's budget.
pub const MOST_TOKENS: usize = MOST_STEP_TOKENS + MOST_SEQUENCES;
pub const MOST_WANTS: usize = MOST_LOGIT_ROWS + MOST_SEQUENCES;
pub const MOST_ANSWER_WORDS: usize = MOST_WANTS * answer_words(MOST_ALTERNATIVES);
pub const NONE: u32 = u32::MAX;

/// The stamp, whether a logit was no number, and then each token with its value.
const fn answer_words(tokens: usize) -> usize {
    2 + 2 * tokens
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Token {
    id: u32,
    position: u32,
    pages: u32,
    turns: u32,
    copied_page: u32,
    adapter: u32,
    directions: u32,
}

/// As in `answer.wgsl`, which leaves a row as it is.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Top,
    Draw,
    LogProbability,
    Row,
    /// No kernel hears of it.
    State,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Wanted {
    token: u32,
    kind: u32,
    operand: u32,
    answer: u32,
    penalties: u32,
    penalty_count: u32,
    temperature: f32,
    margin: f32,
    top_p: f32,
    chance: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub tokens: u32,
    pub wants: u32,
    stamp: u32,
    most_rank: u32,
    lowered_stride: u32,
    token: [Token; MOST_TOKENS],
    want: [Wanted; MOST_WANTS],
}

pub struct Step {
    pub header: Header,
    /// What the header's places point into.
    pub words: Vec<u32>,
    pub expected: Expected,
}

/// How to read what comes back: the answers, then each whole row that was wanted, and then each state.
pub struct Expected {
    stamp: u32,
    sizes: Sizes,
    /// For each want of each feed, its kind and how many tokens it gets.
    feeds: Vec<Vec<(Kind, usize)>>,
    pub answer_words: usize,
    /// Their places among the logits.
    pub rows: Vec<usize>,
    /// The layer and the token of each.
    pub states: Vec<(usize, u32)>,
}

/// Of the decoder.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub vocabulary: usize,
    pub width: usize,
    pub layers: usize,
}

impl Step {
    pub fn new(
        feeds: Vec<Feed<Pages>>,
        stamp: u32,
        sizes: Sizes,
        rotations: &[Rotation],
        constants: &Constants,
    ) -> Self {
        let header = Header { stamp, lowered_stride: constants.lowered_floats(), ..Header::zeroed() };
        let expected =
            Expected { stamp, sizes, feeds: Vec::new(), answer_words: 0, rows: Vec::new(), states: Vec::new() };
        let mut step = Self { header, words: Vec::new(), expected };
        for Feed { cache, position, tokens, wants, adaptation, directions } in feeds {
            let directions = directions.map_or(NONE, |directions| step.add_directions(directions));
            let (pages, mut original) = (step.words.len() as u32, cache.take_original());
            step.words.extend(cache.numbers());
            for (&id, position) in tokens.iter().zip(position..) {
                let adapted = adaptation.filter(|adaptation| adaptation.at(position).is_some());
                let adapter = adapted.map(|adapted| constants.find(&adapted.adapter).expect("it was uploaded"));
                step.header.most_rank = step.header.most_rank.max(adapter.map_or(0, |adapter| adapter.most_rank));
                step.header.token[step.header.tokens as usize] = Token {
                    id,
                    position: position as u32,
                    pages,
                    turns: step.words.len() as u32,
                    copied_page: original.take().unwrap_or(NONE),
                    adapter: adapter.map_or(0, |adapter| adapter.table),
                    directions,
                };
                step.header.tokens += 1;
                // WGSL promises a sine to only 11 bits, and only within one turn.
                let turns = rotations.iter().flat_map(|rotation| rotation.turns(position));
                step.words.extend(turns.flat_map(|(sine, cosine)| [sine.to_bits(), cosine.to_bits()]));
            }
            let first = step.header.tokens - wants.len() as u32;
            let own = wants.iter().zip(first..).map(|(want, token)| step.add_want(want, token)).collect();
            step.expected.feeds.push(own);
        }
        step
    }

    /// Returns the place of their table. They go with every step, so that a slider's move allocates nothing.
    fn add_directions(&mut self, directions: &Directions) -> u32 {
        let table = self.words.len();
        self.words.resize(table + self.expected.sizes.layers, NONE);
        for (layer, direction) in &directions.0 {
            self.words[table + layer] = self.words.len() as u32;
            self.words.extend(bytemuck::cast_slice::<f32, u32>(direction));
        }
        table as u32
    }

    fn add_want(&mut self, want: &Want, token: u32) -> (Kind, usize) {
        let place = self.header.wants as usize;
        let (kind, tokens, wanted) = match *want {
            Want::Top(count) => {
                let count = count.min(self.expected.sizes.vocabulary);
                (Kind::Top, count, Wanted { operand: count as u32, ..Wanted::default() })
            }
            Want::Shortlist(ref shortlist) => (Kind::Draw, 1, self.add_shortlist(shortlist)),
            Want::LogProbability(operand) => (Kind::LogProbability, 1, Wanted { operand, ..Wanted::default() }),
            Want::Row => {
                self.expected.rows.push(place);
                (Kind::Row, 0, Wanted::default())
            }
            Want::State(layer) => {
                self.expected.states.push((layer, token));
                return (Kind::State, 0);
            }
        };
        self.header.want[place] =
            Wanted { token, kind: kind as u32, answer: self.expected.answer_words as u32, ..wanted };
        self.header.wants += 1;
        self.expected.answer_words += answer_words(tokens);
        (kind, tokens)
    }

    fn add_shortlist(&mut self, shortlist: &Shortlist) -> Wanted {
        // Each token once, since threads apply them side by side.
        let mut penalties = BTreeMap::new();
        for &(token, penalty) in &shortlist.lowered {
            penalties.entry(token).or_insert((0.0, 1.0)).0 += penalty;
        }
        for &token in &shortlist.repeated {
            penalties.entry(token).or_insert((0.0, 1.0)).1 = shortlist.repetition_penalty;
        }
        let (Draw { temperature, top_p, chance }, start) = (shortlist.draw, self.words.len() as u32);
        let penalty_count = penalties.len() as u32;
        let words = |(token, (lowering, divisor)): (u32, (f32, f32))| [token, lowering.to_bits(), divisor.to_bits()];
        self.words.extend(penalties.into_iter().flat_map(words));
        let margin = shortlist.margin;
        Wanted { operand: 1, penalties: start, penalty_count, temperature, margin, top_p, chance, ..Wanted::default() }
    }
}

impl Expected {
    /// At least one, so that a step that wants nothing can still be waited for.
    pub fn words(&self) -> usize {
        self.first_state() + self.states.len() * self.sizes.width
    }

    pub fn first_state(&self) -> usize {
        self.answer_words.max(1) + self.rows.len() * self.sizes.vocabulary
    }

    /// A stale stamp means that the step did not run. What is no number may be the file's fault: the CPU will tell.
    pub fn answers(&self, words: &[u32]) -> Result<Vec<Vec<Answer>>, Fault> {
        let (mut answers, rows) = words.split_at(self.answer_words);
        let Sizes { vocabulary, width, .. } = self.sizes;
        let (mut rows, mut states) = (rows.chunks(vocabulary), words[self.first_state()..].chunks(width));
        let mut answer = |&(kind, tokens): &(Kind, usize)| {
            if kind == Kind::State {
                let state: Vec<f32> = bytemuck::cast_slice(states.next().expect("all were read")).to_vec();
                return state.iter().all(|value| value.is_finite()).then_some(Answer::Row(state)).ok_or(Fault::Wrong);
            }
            let own = answers.split_off(..answer_words(tokens)).expect("all were read");
            let tokens: Vec<_> = own[2..].chunks(2).map(|pair| (pair[0], f32::from_bits(pair[1]))).collect();
            let is_sound = |&(token, value): &(u32, f32)| (token as usize) < vocabulary && value.is_finite();
            if own[..2] != [self.stamp, 0] || !tokens.iter().all(is_sound) {
                return Err(Fault::Wrong);
            }
            Ok(match kind {
                Kind::Top | Kind::Draw => Answer::Tokens(tokens),
                Kind::LogProbability => Answer::LogProbability(tokens[0].1),
                Kind::Row | Kind::State => {
                    Answer::Row(bytemuck::cast_slice(rows.next().expect("all were read")).to_vec())
                }
            })
        };
        self.feeds.iter().map(|wants| wants.iter().map(&mut answer).collect()).collect()
    }
}
