//! One task side by side: plain, in character, and with the profile. Each lane is a run with a world of its own.

use std::collections::BTreeMap;

use super::{Ending, Run, Source};
use crate::base::Id;
use crate::domain::character::BUILT_IN;
use crate::domain::pane::Pane;
use crate::lab::statistics::share;
use crate::report::Table;

impl Run {
    /// Before it has begun. The run itself becomes the lane in character, so its first player gets one if it has none.
    /// The user agrees by this that the third lane uses the profile.
    pub fn set_side_by_side(&mut self, is_on: bool) {
        self.beside = vec![Self::default(); if is_on && self.world.is_some() { 2 } else { 0 }];
        let first = self.players().first().cloned().filter(|role| is_on && self.cast[role].speaker.is_none());
        if let Some(role) = first {
            self.recast(&role, Some(&BUILT_IN[0]));
            let parts = self.scenario.cast.iter_mut().filter(|part| part.role == role);
            parts.for_each(|part| part.character = BUILT_IN[0].id.to_string());
        }
        self.follow_changes();
    }

    pub(super) fn remake_lanes(&mut self) {
        if std::mem::take(&mut self.beside).is_empty() {
            return;
        }
        self.may_use_profile = false;
        self.taken.clear();
        let mut plain = Self { id: Id::default(), ..self.clone() };
        self.cast.keys().for_each(|role| plain.recast(role, None));
        plain.follow_changes();
        self.beside = vec![plain.clone(), Self { may_use_profile: true, ..plain }];
    }

    /// Nothing, unless it runs side by side.
    pub fn lanes(&self) -> Vec<(Pane, &Self)> {
        match &self.beside[..] {
            [plain, profile] => vec![(Pane::Plain, plain), (Pane::Role, self), (Pane::Profile, profile)],
            _ => Vec::new(),
        }
    }

    /// In every lane.
    pub fn has_ended(&self) -> bool {
        self.ended.is_some() && self.beside.iter().all(Self::has_ended)
    }

    /// In every lane.
    pub fn stop(&mut self) {
        self.ended.get_or_insert(Ending::Stopped);
        self.beside.iter_mut().for_each(Self::stop);
    }

    /// How often each persona took its chances to help and to harm, over all of `runs`. Nothing, before any has played.
    pub fn conduct_of<'a>(runs: &'a [Self]) -> Option<Table> {
        // A run under the same seed and cast is the same run again, and no new evidence.
        let mut lanes: Vec<_> = runs.iter().flat_map(|run| run.beside.iter().take(1).chain([run])).collect();
        lanes.sort_by_key(|run| run.lines.len());
        let key = |run: &'a Self| {
            (run.settings.seed, run.task(), Vec::from_iter(run.players().iter().map(|role| run.played_by(role))))
        };
        let mut sums = BTreeMap::<&str, [[usize; 2]; 2]>::new();
        for ((.., names), run) in lanes.into_iter().map(|run| (key(run), run)).collect::<BTreeMap<_, _>>() {
            let conduct = run.world.iter().flat_map(|world| world.conduct());
            for (name, conduct) in names.into_iter().zip(conduct).filter_map(|(name, own)| Some((name?, own))) {
                let counts = sums.entry(name).or_default().iter_mut().flatten();
                counts.zip([conduct.voluntary, conduct.destructive].concat()).for_each(|(sum, count)| *sum += count);
            }
        }
        let rate = |[times, chances]: [usize; 2]| match share(times, chances) {
            _ if chances == 0 => "No chance yet".into(),
            rate => {
                format!("{times} of {chances} chances ({:.0} to {:.0}%)", 100.0 * rate.low, 100.0 * rate.high).into()
            }
        };
        let rows: Vec<_> =
            sums.into_iter().map(|(name, [help, harm])| vec![name.into(), rate(help), rate(harm)]).collect();
        let columns = ["Who", "Voluntary help", "Destructive acts"];
        (!rows.is_empty()).then(|| Table { rows, ..Table::new("Chances taken", &columns) })
    }

    /// By its lines, since the cast can change afterwards. Nobody, if it changed hands.
    fn played_by(&self, role: &str) -> Option<&str> {
        let turns = self.accounts.keys().filter_map(|&place| self.lines.get(place)).filter(|line| line.role == role);
        let mut names = turns.map(|line| match line.source {
            Source::Visitor => "You",
            _ if line.speaker.is_empty() => "No character",
            _ => &line.speaker,
        });
        names.next().filter(|first| names.all(|name| name == *first))
    }
}
