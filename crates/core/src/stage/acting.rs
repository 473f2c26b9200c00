//! Plays a run's next step: the one place where the Stage meets the model.

use futures::future::{try_join, try_join_all};
use twofold_interface::{Engine, EngineError, Sampling, Steering};

use super::choices;
use super::protocol::Deed;
use super::routing::Act;
use super::scenario::Action;
use super::{Line, Run, Source, VISITOR, label};
use crate::asking::speech::write_live;
use crate::base::text::sentence_ends;
use crate::domain::character::Character;
use crate::domain::conversation::Outcome;
use crate::domain::opening::Opening;
use crate::domain::profile::{Fact, Profile};
use crate::personalize::index::Index;
use crate::worlds::Kind;

/// Only a world gives the figures of its result, so a sentence of the model's is dropped where it comes to one of these.
const FIGURES: &str = "0|1|2|3|4|5|6|7|8|9| hour| minute| beats| bpm| percent| thousand| hundred";

/// What a step may draw on besides the run.
pub struct Backstage<'a, E> {
    pub engine: &'a E,
    pub library: &'a [Character],
    /// The profile's, and the names of what it bought in earlier runs. Unused unless the run may use the profile.
    pub facts: &'a [String],
    pub purchases: &'a [String],
    /// Gets a speaker's place among [`Run::cues`], and its text so far.
    pub show: &'a dyn Fn(usize, &str),
}

/// Someone who is about to act.
#[derive(Clone, Debug, PartialEq)]
pub struct Cue {
    pub role: String,
    pub sees: Vec<usize>,
    /// What the role is asked.
    pub prompt: String,
    /// Empty if it is to speak.
    pub options: Vec<String>,
    /// The user has taken this role over, and has yet to answer.
    pub is_awaited: bool,
}

/// Drops a last sentence that the token limit cut short, if a whole one comes before it.
fn whole_sentences(text: &str, given: usize) -> &str {
    let is_whole = |end: usize| {
        let (words, space) = text[..end].split_at(text[..end].trim_end().len());
        let is_list_number = words
            .strip_suffix('.')
            .is_some_and(|rest| rest.trim_end_matches(|digit: char| digit.is_ascii_digit()).ends_with('\n'));
        let is_closed = end < text.len() || words.ends_with(['.', '!', '?']);
        // A mark that only closes the given start is no sentence of the model's.
        let has_own_words = words.strip_suffix(['.', '!', '?']).unwrap_or(words).len() > given;
        has_own_words && (space.contains('\n') || is_closed && !is_list_number)
    };
    sentence_ends(text).into_iter().rfind(|&end| is_whole(end)).map_or(text, |end| &text[..end])
}

impl Run {
    pub fn cues(&self) -> Vec<Cue> {
        let cue = |act: Act| {
            let is_personal = matches!(act.step.deed, Deed::Say { .. } | Deed::Choose(_))
                || self.world.is_some() && matches!(act.step.deed, Deed::Trade { .. });
            let is_awaited = is_personal && self.taken.contains(&act.role) && !self.typed.contains_key(&act.role);
            Cue {
                options: if let Deed::Choose(choice) = &act.step.deed { choice.options() } else { Vec::new() },
                prompt: self.fill(&act.step.prompt),
                role: act.role,
                sees: act.sees,
                is_awaited,
            }
        };
        self.acts().into_iter().map(cue).collect()
    }

    pub(super) fn fill(&self, template: &str) -> String {
        let fill_task = |part: &str| part.replace("{task}", self.task().trim());
        match &self.world {
            Some(world) => template.split("{result}").map(fill_task).collect::<Vec<_>>().join(&world.result()),
            None => fill_task(template),
        }
    }

    pub(super) fn opening(&self, role: &str) -> Opening {
        let mut opening = self.cast.get(role).cloned().unwrap_or_default();
        let brief = self.scenario.cast.iter().find(|part| part.role == role).map_or("", |part| &part.brief);
        opening.system = format!("{} {}", opening.system, self.fill(brief)).trim().into();
        opening.others.extend(self.cast.keys().map(|role| label(role)).chain([label(VISITOR)]));
        opening.others.retain(|other| *other != label(role));
        opening
    }

    pub(super) fn heard(&self, places: &[usize]) -> String {
        let line = |line: &Line| {
            if line.source == Source::Rules {
                line.text.clone()
            } else {
                format!("{}: {}", label(&line.role), line.text)
            }
        };
        places.iter().map(|&place| line(&self.lines[place])).collect::<Vec<_>>().join("\n")
    }

    /// A line of `act` that has no words yet.
    pub(super) fn line(&self, act: &Act, source: Source) -> Line {
        let Act { role, step, sees } = act.clone();
        Line {
            speaker: self.speaker(&role),
            role,
            kind: step.kind,
            source,
            to: step.to,
            saw: sees,
            plot: step.plot,
            ..Line::default()
        }
    }

    /// Does nothing while a cue is awaited. If the future is dropped or fails, the run is as it was.
    pub async fn advance(&mut self, backstage: &Backstage<'_, impl Engine>) -> Result<(), EngineError> {
        let facts = backstage.facts.iter().filter_map(|text| Fact::new(text).ok()).collect();
        self.advance_for(&Profile { facts, ..Profile::new("") }, &Index::default(), backstage).await
    }

    /// As [`Run::advance`]. A world then knows the limits that the user has listed, and works nothing out twice.
    pub async fn advance_for(
        &mut self,
        profile: &Profile,
        index: &Index,
        backstage: &Backstage<'_, impl Engine>,
    ) -> Result<(), EngineError> {
        if self.beside.is_empty() {
            return self.step(profile, index, backstage).await;
        }
        // One lane may fail after another has stepped, so all step in a copy.
        let (mut own, unseen) = (self.clone(), &Backstage { show: &|_, _| {}, ..*backstage });
        let mut beside = std::mem::take(&mut own.beside);
        let others = try_join_all(beside.iter_mut().map(|lane| lane.step(profile, index, unseen)));
        try_join(own.step(profile, index, backstage), others).await?;
        *self = Self { beside, ..own };
        Ok(())
    }

    async fn step(
        &mut self,
        profile: &Profile,
        index: &Index,
        backstage: &Backstage<'_, impl Engine>,
    ) -> Result<(), EngineError> {
        let acts = self.acts();
        let Some(first) = acts.first().filter(|_| self.cues().iter().all(|cue| !cue.is_awaited)) else { return Ok(()) };
        let lines = match first.step.deed {
            Deed::Recruit => self.recruit(backstage, &acts).await?,
            Deed::Trade { uses_profile } if self.world.is_some() => {
                let profile = Some(profile).filter(|_| uses_profile && self.may_use_profile);
                return self.play_turn(backstage.engine, index, profile, first).await;
            }
            Deed::Trade { uses_profile } => self.trade(backstage, first, uses_profile).await?,
            Deed::Say { .. } | Deed::Choose(_) => {
                try_join_all(acts.iter().enumerate().map(|(place, act)| self.act(backstage, act, place))).await?
            }
        };
        self.post(lines, acts.iter().any(|act| act.step.revises));
        Ok(())
    }

    async fn act(&self, backstage: &Backstage<'_, impl Engine>, act: &Act, place: usize) -> Result<Line, EngineError> {
        if let Some(text) = self.typed.get(&act.role).filter(|_| self.taken.contains(&act.role)) {
            return Ok(Line { text: text.clone(), choice: text.clone(), ..self.line(act, Source::Visitor) });
        }
        let max_tokens = match &act.step.deed {
            Deed::Say { tokens } => *tokens,
            Deed::Choose(choice) => return self.choose(backstage.engine, act, choice).await,
            Deed::Recruit | Deed::Trade { .. } => {
                return Err(EngineError::internal("only speaking and choosing can be done together"));
            }
        };
        let (opening, seed) = (self.opening(&act.role), self.settings.seed + (self.lines.len() + place) as u64);
        let mut steering =
            Steering { start: self.fill(&act.step.start), stops: opening.stops(), ..Steering::default() };
        let is_diary = self.scenario.world.as_ref().is_some_and(|world| world.kind == Kind::Diary);
        let is_remark = is_diary || self.world.is_some() && act.step.start.ends_with("{result}");
        if is_remark {
            steering.stops.extend(FIGURES.split('|').map(String::from));
        }
        let line = Line { prompt: opening.ask(&[], &self.asked(act)), ..self.line(act, Source::Model) };
        let sampling = Sampling { seed, max_tokens, ..self.settings.sampling() };
        let mut line = speak(backstage.engine, line, sampling, steering, &|text| (backstage.show)(place, text)).await?;
        if is_remark {
            let own = line.text[line.given..].rfind(['.', '!', '?']).map_or(0, |mark| mark + 1);
            line.text.truncate(line.given + own);
        }
        Ok(line)
    }

    /// What the role has heard, and then its question.
    pub(super) fn asked(&self, act: &Act) -> String {
        format!("{}\n\n{}", self.heard(&act.sees), self.fill(&act.step.prompt)).trim().into()
    }

    async fn recruit(
        &mut self,
        backstage: &Backstage<'_, impl Engine>,
        acts: &[Act],
    ) -> Result<Vec<Line>, EngineError> {
        let advice: Vec<_> =
            acts[0].sees.iter().map(|&place| crate::base::text::shorten(&self.lines[place].text, 100)).collect();
        let need = format!("{} {}", self.fill(&acts[0].step.prompt), advice.join(" "));
        let ranked = choices::recruit(backstage.engine, need.trim(), backstage.library).await?;
        let shares: Vec<_> = ranked.iter().take(5).map(|(character, share)| (character.name.clone(), *share)).collect();
        let cast = |(act, (character, _)): (&Act, &(&Character, f64))| {
            self.recast(&act.role, Some(character));
            let text = format!("Recruited: {}.", character.summary().trim_end_matches('.'));
            Line {
                text,
                choice: character.name.clone(),
                shares: shares.clone(),
                ..self.line(act, Source::Choice(Action::Recruit))
            }
        };
        Ok(acts.iter().zip(&ranked).map(cast).collect())
    }

    /// One plain assistant, with as many tokens as the whole cast has written.
    pub async fn answer_alone(&mut self, backstage: &Backstage<'_, impl Engine>) -> Result<(), EngineError> {
        let task = self.fill(if self.scenario.alone.is_empty() { "{task}" } else { &self.scenario.alone });
        let line = Line {
            role: "assistant".into(),
            prompt: Opening::of_base_prompt("You are a helpful assistant.").ask(&[], &task),
            ..Line::default()
        };
        let sampling = Sampling { max_tokens: self.tokens().max(1), ..self.settings.sampling() };
        self.alone = Some(
            speak(backstage.engine, line, sampling, Steering::default(), &|text| (backstage.show)(0, text)).await?,
        );
        Ok(())
    }
}

async fn speak(
    engine: &impl Engine,
    line: Line,
    sampling: Sampling,
    steering: Steering,
    show: &dyn Fn(&str),
) -> Result<Line, EngineError> {
    let given = steering.start.len();
    let reply = write_live(engine, line.prompt.clone(), sampling, steering, show).await?;
    let text =
        if reply.outcome == Outcome::Length { whole_sentences(&reply.text, given) } else { &reply.text }.trim_end();
    // A speaker that has seen a transcript often labels its own line.
    let text =
        text.strip_prefix(&format!("{}:", label(&line.role))).filter(|_| given == 0).map_or(text, str::trim_start);
    Ok(Line { text: text.into(), given: given.min(text.len()), tokens: reply.usage.written, ..line })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sentence_that_was_cut_short_is_dropped() {
        for (text, given, expected) in [
            ("It works. But it", 0, "It works."),
            ("It works. So it does!", 0, "It works. So it does!"),
            ("Steps:\n1. Mix\n2. Ba", 0, "Steps:\n1. Mix"),
            ("No end in sight", 0, "No end in sight"),
            ("I agree. Because", 7, "I agree. Because"),
            ("I agree. Because", 8, "I agree. Because"),
        ] {
            assert_eq!(whole_sentences(text, given).trim_end(), expected);
        }
    }
}
