//! A run in a world: who plays, and one player's turn.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use twofold_interface::{Engine, EngineError};

use super::protocol::Deed;
use super::routing::Act;
use super::scenario::{Action, Step};
use super::{Line, PROFILE_KIND, Run, ScenarioError, Source, label};
use crate::domain::profile::Profile;
use crate::personalize::index::Index;
use crate::personalize::retrieval::nearest_fact;
use crate::worlds::{Agent, Kind, Mark, Narrower, World};

/// Who did which part of a turn in a world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Account {
    /// What was put to the model.
    pub question: String,
    /// How many actions it was about, before they were narrowed to the line's shares.
    pub offered: usize,
    pub narrower: Option<Narrower>,
    /// What code did, if anything. It goes on from “A rule”.
    pub rule: String,
    pub is_drawn: bool,
    pub mark: Option<Mark>,
}

impl Account {
    /// Who had a part in the turn that became `line`, and what it was.
    pub fn parts(&self, line: &Line) -> Vec<(&'static str, String)> {
        let (left, offered) = (line.shares.len(), self.offered);
        let narrowing = self.narrower.map(|narrower| narrower.describe(left, offered));
        let choice = match line.source {
            Source::Visitor => ("You", "chose this.".into()),
            Source::Rules if self.question.is_empty() => ("Code", "simulates this player.".into()),
            Source::Rules => ("The model", "was not asked, since one option was left.".into()),
            _ if self.is_drawn => ("The model", "gave these probabilities, and the seed drew by them.".into()),
            _ => ("The model", "gave these probabilities, and the likeliest was taken.".into()),
        };
        let rule = (!self.rule.is_empty()).then(|| ("A rule", self.rule.clone()));
        rule.into_iter().chain(narrowing).chain([choice]).collect()
    }
}

/// The roles of the first step that acts in the world.
pub(super) fn players(steps: &[Step]) -> &[String] {
    let found = steps.iter().map(|step| if step.action == Action::Trade { &step.who } else { players(&step.steps) });
    found.into_iter().find(|who| !who.is_empty()).unwrap_or_default()
}

impl Run {
    /// The market is one too.
    pub fn world(&self) -> Option<Cow<'_, World>> {
        let market = || Some(Cow::Owned(World::of_market(self.scenario.shop.as_ref()?, &self.scenario.task)));
        self.world.as_ref().map(Cow::Borrowed).or_else(market)
    }

    /// The scenario's, or the one that the seed drew.
    pub fn task(&self) -> &str {
        self.world.as_ref().map_or(&self.scenario.task, |world| world.task())
    }

    /// Of the line at `place`, if that is a turn in a world.
    pub fn account(&self, place: usize) -> Option<&Account> {
        self.accounts.get(&place)
    }

    /// The notes that told a player of the profile's facts.
    pub fn told(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|line| line.kind == PROFILE_KIND).map(|line| line.text.as_str())
    }

    /// Readings other than the example's.
    pub fn holds_diary(&self) -> bool {
        self.scenario.world.as_ref().is_some_and(|world| world.kind == Kind::Diary && !world.data.is_null())
    }

    /// The roles that act in the world.
    pub fn players(&self) -> &[String] {
        if self.scenario.world.is_some() { players(&self.scenario.steps) } else { &[] }
    }

    pub(super) fn names(&self) -> Vec<String> {
        let speaker = |role| self.cast.get(role)?.speaker.as_ref().filter(|_| !self.taken.contains(role));
        self.players().iter().map(|role| speaker(role).map_or_else(|| label(role), |own| own.name.clone())).collect()
    }

    pub(super) fn set_up_world(&mut self) -> Result<(), ScenarioError> {
        let Some(setting) = &self.scenario.world else { return Ok(()) };
        let world = World::new(setting, &self.scenario.task, self.settings.seed, &self.names());
        self.world = Some(world.map_err(ScenarioError::in_world)?);
        Ok(())
    }

    /// Call it after a change to the task, the seed, the world or the cast.
    pub fn follow_changes(&mut self) {
        if self.world.is_none() {
            return;
        }
        if self.lines.is_empty() {
            // The setting was checked when it was read, and a world that cannot be made again stays as it is.
            drop(self.set_up_world());
            self.remake_lanes();
        }
        let names = self.names();
        self.world.iter_mut().for_each(|world| world.rename(&names));
        self.settle();
    }

    /// Gives a role to the user, or back to the model.
    pub fn set_taken(&mut self, role: &str, is_taken: bool) {
        _ = if is_taken { self.taken.insert(role.into()) } else { self.taken.remove(role) };
        self.follow_changes();
        self.catch_up();
    }

    /// Someone who plays by hand need not press Play to be heard, nor to hear a simulated player.
    pub(super) fn catch_up(&mut self) {
        while self.players().iter().any(|role| self.taken.contains(role)) && self.play_without_model() {}
    }

    /// Takes out what the desk assumed from the fact in the note at `place`, which has been deleted.
    pub(super) fn forget_assumptions(&mut self, place: usize) {
        let until_next_note = self.lines.iter_mut().skip(place + 1).take_while(|line| line.kind != PROFILE_KIND);
        for line in until_next_note {
            if self.world.as_mut().is_some_and(|world| world.forget(&line.choice)) {
                (line.text, line.choice, line.shares) =
                    ("From a fact that is deleted.".into(), "assume[]".into(), Vec::new());
            }
        }
    }

    /// In a world, only the player whose turn it is acts, and one that the user plays does nothing else.
    pub(super) fn may_act(&self, act: &Act) -> bool {
        let Some(world) = &self.world else { return true };
        match act.step.deed {
            Deed::Trade { .. } => world.turn().and_then(|place| self.players().get(place)) == Some(&act.role),
            _ => !(self.taken.contains(&act.role) && self.players().contains(&act.role)),
        }
    }

    /// Plays the next turn if it is the user's and they have answered, or a simulated player's. Returns whether it did.
    pub(super) fn play_without_model(&mut self) -> bool {
        let act = self.acts().into_iter().find(|act| matches!(act.step.deed, Deed::Trade { .. }));
        let (Some(act), Some(world)) = (act, &self.world) else { return false };
        let (action, source) = match self.taken.contains(&act.role) {
            true => (self.typed.get(&act.role).cloned(), Source::Visitor),
            false => (world.simulated(), Source::Rules),
        };
        let is_speech = source == Source::Visitor && world.hears_speech();
        let Some(action) = action.map(|typed| if is_speech { format!("say[{typed}]") } else { typed }) else {
            return false;
        };
        self.post_turn(Line { choice: action, ..self.line(&act, source) }, Account::default(), None);
        true
    }

    /// Applies the line's choice. `note` goes before the line.
    fn post_turn(&mut self, mut line: Line, mut account: Account, note: Option<Line>) {
        let effect = self.world.as_mut().and_then(|world| world.apply(&line.choice));
        (line.text, account.mark) = match effect {
            Some(effect) => (effect.text, effect.mark),
            None => (format!("Nothing happens: “{}” is no legal action here.", line.choice), None),
        };
        // The stop rule may leave room for one line only, which must be the one that changed the world.
        let note = note.filter(|_| self.room() > 1);
        self.accounts.insert(self.lines.len() + usize::from(note.is_some()), account);
        self.post(note.into_iter().chain([line]).collect(), true);
    }

    pub(super) async fn play_turn(
        &mut self,
        engine: &impl Engine,
        index: &Index,
        profile: Option<&Profile>,
        act: &Act,
    ) -> Result<(), EngineError> {
        if self.play_without_model() {
            return Ok(());
        }
        let lost = || EngineError::internal("the world has no action to offer");
        let world = self.world.as_ref().ok_or_else(lost)?;
        let decision = world.decision(profile.is_some()).ok_or_else(lost)?;
        let seed = self.settings.seed.wrapping_mul(1000).wrapping_add(self.lines.len() as u64);
        let choice =
            Agent { engine, index, opening: &self.opening(&act.role), profile, seed }.choose(&decision).await?;

        let is_last = || {
            let mut after = world.clone();
            after.apply(&choice.action);
            after.turn().is_none()
        };
        let told = self.lines.iter().rfind(|line| line.kind == PROFILE_KIND).map(|line| &line.text);
        let fact = match profile {
            // No choice turned on a fact, but the closing words may.
            Some(profile) if told.is_none() && choice.fact.is_none() && is_last() => {
                nearest_fact(engine, index, profile, world.task()).await?.map(|fact| fact.text)
            }
            _ => choice.fact,
        };
        let note =
            fact.map(|fact| format!("The user says: \"{fact}\"")).filter(|text| told != Some(text)).map(|text| Line {
                kind: PROFILE_KIND.into(),
                text,
                to: vec![act.role.clone()],
                ..self.line(act, Source::Rules)
            });
        let is_chosen = choice.shares.len() > 1;
        let line = Line {
            choice: choice.action,
            shares: choice.shares,
            prompt: choice.prompt,
            tokens: is_chosen.into(),
            ..self.line(act, if is_chosen { Source::Choice(Action::Trade) } else { Source::Rules })
        };
        let (offered, narrower, is_drawn) = (decision.offers.len(), choice.narrower, decision.is_of_conscience());
        self.post_turn(
            line,
            Account { question: decision.question, offered, narrower, rule: decision.rule, is_drawn, mark: None },
            note,
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::profile::Fact;
    use crate::domain::settings::Settings;
    use crate::personalize::rewording::Rewording;
    use crate::stage::BUILT_IN;

    #[test]
    fn what_the_desk_assumed_goes_with_its_fact() {
        let saved = BUILT_IN.iter().find(|saved| saved.id.as_str() == "booking").unwrap();
        let mut run = Run::prepare(saved, None, Settings::default(), &|_| None).unwrap();
        run.set_taken("desk", true);
        run.answer("desk", "consult[]");
        let fact = Fact::new("I never eat meat.").unwrap();
        run.lines.push(Line { kind: PROFILE_KIND.into(), text: fact.text.clone(), ..Line::default() });
        run.answer("desk", "assume[food: vegetarian]");
        run.may_use_profile = true;
        let holds = |run: &Run| ["meat", "vegetarian"].map(|word| serde_json::json!(run).to_string().contains(word));
        assert_eq!(holds(&run), [true, true]);
        run.reword(&Rewording::new(&Profile::new(""), &fact, None));
        assert_eq!(holds(&run), [false, false]);
    }
}
