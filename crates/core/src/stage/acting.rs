//! Plays a run's next step: the one place where the Stage meets the model.

use futures::future::try_join_all;
use twofold_interface::{Engine, EngineError, Sampling, Steering};

use super::choices;
use super::protocol::{Choice, Deed};
use super::routing::Act;
use super::scenario::Action;
use super::{Line, Run, Source, VISITOR, label};
use crate::asking::judging;
use crate::asking::likelihood::best;
use crate::asking::speech::write_live;
use crate::base::text::sentence_ends;
use crate::domain::character::Character;
use crate::domain::conversation::Outcome;
use crate::domain::opening::Opening;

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
            let is_personal = matches!(act.step.deed, Deed::Say { .. } | Deed::Choose(_));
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
        template.replace("{task}", self.scenario.task.trim())
    }

    fn opening(&self, role: &str) -> Opening {
        let mut opening = self.cast.get(role).cloned().unwrap_or_default();
        let brief = self.scenario.cast.iter().find(|part| part.role == role).map_or("", |part| &part.brief);
        opening.system = format!("{} {}", opening.system, self.fill(brief)).trim().into();
        opening.others.extend(self.cast.keys().map(|role| label(role)).chain([label(VISITOR)]));
        opening.others.retain(|other| *other != label(role));
        opening
    }

    fn heard(&self, places: &[usize]) -> String {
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
        let acts = self.acts();
        let Some(first) = acts.first().filter(|_| self.cues().iter().all(|cue| !cue.is_awaited)) else { return Ok(()) };
        let lines = match first.step.deed {
            Deed::Recruit => self.recruit(backstage, &acts).await?,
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
        let steering = Steering { start: self.fill(&act.step.start), stops: opening.stops(), ..Steering::default() };
        let line = Line { prompt: opening.ask(&[], &self.asked(act)), ..self.line(act, Source::Model) };
        let sampling = Sampling { seed, max_tokens, ..self.settings.sampling() };
        speak(backstage.engine, line, sampling, steering, &|text| (backstage.show)(place, text)).await
    }

    /// What the role has heard, and then its question.
    fn asked(&self, act: &Act) -> String {
        format!("{}\n\n{}", self.heard(&act.sees), self.fill(&act.step.prompt)).trim().into()
    }

    async fn choose(&self, engine: &impl Engine, act: &Act, among: &Choice) -> Result<Line, EngineError> {
        let (Act { step, sees, .. }, opening, asked) = (act, self.opening(&act.role), self.asked(act));
        let (question, mut prompt, mut remark) = (self.fill(&step.prompt), opening.ask(&[], &asked), "");
        let shares = match among {
            Choice::Vote => choices::vote(engine, &opening, &asked).await?,
            Choice::Rank { options } => {
                let sentences: Vec<_> =
                    options.iter().map(|option| format!("{} {option}", step.start).trim().to_owned()).collect();
                choices::rank(engine, &opening, &self.heard(sees), &question, &sentences).await?
            }
            Choice::Judge { roles } => {
                let last = |role: &String| {
                    sees.iter()
                        .map(|&place| &self.lines[place])
                        .rfind(|line| line.role == *role)
                        .map_or("", |line| &line.text)
                };
                let texts = roles.each_ref().map(last);
                let interjections: Vec<_> =
                    sees.iter().copied().filter(|&place| self.lines[place].kind == VISITOR).collect();
                let task = format!("{}\n{}", self.scenario.task, self.heard(&interjections));
                let task = task.strip_suffix('\n').unwrap_or(&task);
                let verdict = choices::judge(engine, &opening, task, texts, &question).await?;
                prompt = opening.ask(&[], &judging::question(task, texts, &question));
                remark = if verdict.orders_disagree() { " The two orders disagreed." } else { " Both orders agreed." };
                vec![verdict.first_wins(), 1.0 - verdict.first_wins()]
            }
        };
        let options = among.options();
        let choice = options[best(&shares)].clone();
        let text = format!("{} {choice}.{remark}", step.start).trim().into();
        Ok(Line {
            text,
            choice,
            prompt,
            tokens: 1,
            shares: options.into_iter().zip(shares).collect(),
            ..self.line(act, Source::Choice(among.action()))
        })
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
