//! Keeps a run that is set up in the page in step with its scenario and the library, which can change meanwhile.

use super::{Run, SavedScenario, Scenario, ScenarioError};
use crate::base::Id;
use crate::domain::character::Character;
use crate::domain::settings::Settings;

type Find<'a> = &'a dyn Fn(&str) -> Option<Character>;

impl Run {
    /// Unlike [`Run::new`], it leaves free the role of a character that is gone, and lets the task be typed later.
    ///
    /// `earlier` is a run whose task, cast and world are to be kept, unless the scenario has been edited since.
    pub fn prepare(
        saved: &SavedScenario,
        earlier: Option<&Self>,
        settings: Settings,
        find: Find,
    ) -> Result<Self, ScenarioError> {
        let mut scenario = Scenario::of_file(&saved.file)?;
        let earlier = earlier.filter(|earlier| earlier.follows(saved));
        if let Some(earlier) = earlier {
            (scenario.task, scenario.cast) = (earlier.scenario.task.clone(), earlier.scenario.cast.clone());
            scenario.world.clone_from(&earlier.scenario.world);
        }
        scenario.cast.iter_mut().filter(|part| find(&part.character).is_none()).for_each(|part| part.character.clear());
        let task = std::mem::replace(&mut scenario.task, "{task}".into());
        let mut run = Self::new(scenario, settings, find)?;
        (run.scenario.task, run.source, run.edition) = (task, saved.id.clone(), Id::of(&saved.file));
        run.set_side_by_side(earlier.is_some_and(|earlier| !earlier.beside.is_empty()));
        Ok(run)
    }

    /// Whether it was made from the scenario as that is now.
    pub fn follows(&self, saved: &SavedScenario) -> bool {
        let is_same = |file: Scenario| Scenario { shop: self.scenario.shop.clone(), ..file } == self.scenario;
        self.source == saved.id
            && if self.edition == Id::default() {
                Scenario::of_file(&saved.file).is_ok_and(is_same)
            } else {
                self.edition == Id::of(&saved.file)
            }
    }

    /// Whether the model has anything to do: a step that waits for nobody, or the plain assistant's answer after the end.
    pub fn can_go_on(&self) -> bool {
        let cues = self.cues();
        if self.beside.iter().any(Self::can_go_on) {
            true
        } else if self.ended.is_some() {
            // Words alone do nothing in a world.
            self.alone.is_none() && self.world.is_none()
        } else {
            !cues.is_empty() && cues.iter().all(|cue| !cue.is_awaited)
        }
    }

    /// Casts each character as it is now. One that is gone plays on in a run that has begun, and otherwise leaves its role free.
    pub fn refresh_cast(&mut self, find: Find) {
        let cast =
            self.cast.iter().filter_map(|(role, opening)| Some((role.clone(), find(opening.character()?.as_str()))));
        for (role, character) in cast.collect::<Vec<_>>() {
            if character.is_some() || self.lines.is_empty() {
                self.recast(&role, character.as_ref());
            }
            let parts = self.scenario.cast.iter_mut().filter(|part| part.role == role);
            parts.filter(|_| character.is_none() && self.lines.is_empty()).for_each(|part| part.character.clear());
        }
    }
}
