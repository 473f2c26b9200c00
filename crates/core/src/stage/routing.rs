//! Whose turn it is, what they see, and when a loop or the run ends. No model has a say in it.

use super::protocol::{Deed, Direction, Instruction};
use super::{Ending, Line, Run, VISITOR, derailment};

/// A small model loses the thread of more.
const MOST_SEEN: usize = 8;

/// One role's share of a step.
#[derive(Clone)]
pub struct Act {
    pub role: String,
    pub step: Instruction,
    /// Places in the run's lines.
    pub sees: Vec<usize>,
}

impl Run {
    /// The next step of the loop at `depth`, where 0 is the scenario itself.
    fn step_at(&self, depth: usize) -> Option<&Direction> {
        let steps = match depth.checked_sub(1).map(|outer| self.step_at(outer)) {
            None => self.protocol.of(&self.scenario.steps),
            Some(Some(Direction::Repeat { body, .. })) => body,
            Some(_) => return None,
        };
        steps.get(self.cursor.get(depth)?.0)
    }

    fn is_last_round(&self, depth: usize) -> bool {
        !matches!(self.step_at(depth - 1), Some(Direction::Repeat { times, .. }) if self.cursor[depth].1 + 1 < *times)
    }

    fn has_seen(&self, role: &str, place: usize) -> bool {
        self.lines[place..].iter().any(|line| line.role == role && line.saw.contains(&place))
    }

    fn visible(&self, role: &str, step: &Instruction) -> Vec<usize> {
        let may_see =
            |line: &Line| line.to.is_empty() || line.role == role || line.to.iter().any(|other| other == role);
        let mut seen = Vec::<usize>::new();
        for (place, line) in self.lines.iter().enumerate().rev().filter(|(_, line)| may_see(line)) {
            let is_outdated = seen
                .iter()
                .any(|&later| (&self.lines[later].role, &self.lines[later].kind) == (&line.role, &line.kind));
            let is_wanted = (step.sees.contains(&line.kind) || step.watches.contains(&line.kind))
                && (step.sees_all || !is_outdated);
            let is_interjection = line.kind == VISITOR
                && matches!(step.deed, Deed::Say { .. } | Deed::Choose(_))
                && !self.has_seen(role, place);
            seen.extend((is_wanted || is_interjection).then_some(place));
        }
        seen.into_iter().take(MOST_SEEN).rev().collect()
    }

    /// All that happens next, as one batch.
    pub(super) fn acts(&self) -> Vec<Act> {
        let step =
            self.cursor.len().checked_sub(1).and_then(|depth| self.step_at(depth)).filter(|_| self.ended.is_none());
        let steps = step.map(Direction::instructions).unwrap_or_default();
        let acts = steps.iter().flat_map(|step| {
            step.who.iter().map(|role| Act { role: role.clone(), step: step.clone(), sees: self.visible(role, step) })
        });
        let is_news = |act: &Act, place: usize| {
            act.step.watches.contains(&self.lines[place].kind)
                && self.lines[place].role != act.role
                && !self.has_seen(&act.role, place)
        };
        acts.filter(|act| self.may_act(act))
            .filter(|act| act.step.watches.is_empty() || act.sees.iter().any(|&place| is_news(act, place)))
            .take(self.room())
            .collect()
    }

    /// How many more messages the stop rule allows. The user's interjections are free.
    pub(super) fn room(&self) -> usize {
        let most = self.scenario.stop.as_ref().and_then(|stop| stop.messages).unwrap_or(0);
        most.saturating_sub(self.lines.iter().filter(|line| line.kind != VISITOR).count())
    }

    /// Goes on to the step after the one at `depth`.
    fn pass(&mut self, depth: usize) {
        self.cursor.truncate(depth + 1);
        self.cursor[depth].0 += 1;
    }

    /// Moves the cursor on until someone can act, or the run is over.
    pub(super) fn settle(&mut self) {
        // A round in which nobody could act ends its loop, so this ends too.
        let mut idle_from = usize::MAX;
        while self.ended.is_none() {
            let depth = self.cursor.len() - 1;
            match self.step_at(depth) {
                None if depth == 0 => self.ended = Some(Ending::Finished),
                None if depth >= idle_from || self.is_last_round(depth) => {
                    self.pass(depth - 1);
                    idle_from = if idle_from >= depth { usize::MAX } else { idle_from };
                }
                None => (self.cursor[depth], idle_from) = ((0, self.cursor[depth].1 + 1), depth),
                Some(Direction::Repeat { .. }) => {
                    self.cursor.push((0, 0));
                    idle_from = idle_from.min(depth + 1);
                }
                Some(_) if self.room() == 0 => self.ended = Some(Ending::Limit),
                Some(_) if self.acts().is_empty() => self.pass(depth),
                Some(_) => return,
            }
        }
    }

    /// Posts a step's lines, and applies every stop rule.
    pub(super) fn post(&mut self, lines: Vec<Line>, may_echo: bool) {
        let is_chosen =
            |until: &String| !lines.is_empty() && lines.iter().all(|line| line.choice.eq_ignore_ascii_case(until));
        let is_met =
            |step: &Direction| matches!(step, Direction::Repeat { until: Some(until), .. } if is_chosen(until));
        let innermost = self.cursor.len() - 1;
        let depth = (0..innermost).find(|&depth| self.step_at(depth).is_some_and(is_met)).unwrap_or(innermost);
        let first = self.lines.len();
        self.lines.extend(lines.into_iter().take(self.room()));
        self.typed.clear();
        self.ended = derailment::find(self, first, may_echo).map(Ending::Derailed);
        self.pass(depth);
        self.settle();
    }
}
