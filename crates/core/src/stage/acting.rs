//! Plays a run's next step: the one place where the Stage meets the model.

use futures::future::try_join_all;
use twofold_interface::{Engine, EngineError, Sampling, Steering};

use super::choices::{self, VOTES};
use super::routing::Act;
use super::scenario::Action;
use super::{Line, Run, Source, VISITOR, label};
use crate::character::Character;
use crate::conversation::Outcome;
use crate::likelihood::best;
use crate::opening::Opening;
use crate::speech::write_live;

const USUAL_TOKENS: usize = 60;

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

fn options(act: &Act) -> Vec<String> {
    if act.step.action == Action::Vote { VOTES.map(String::from).into() } else { act.step.options.clone() }
}

/// Drops a last sentence that the token limit cut short, if a whole one comes before it.
fn whole_sentences(text: &str, given: usize) -> &str {
    let is_end = |&(index, mark): &(usize, &str)| {
        let is_list_number =
            mark == "." && text[..index].trim_end_matches(|digit: char| digit.is_ascii_digit()).ends_with('\n');
        index > given
            && !is_list_number
            && (mark == "\n" || text[index + 1..].chars().next().is_none_or(char::is_whitespace))
    };
    text.rmatch_indices(['.', '!', '?', '\n']).find(is_end).map_or(text, |(index, _)| &text[..=index])
}

impl Run {
    pub fn cues(&self) -> Vec<Cue> {
        let cue = |act: Act| {
            let is_personal = !matches!(act.step.action, Action::Recruit | Action::Trade);
            let is_awaited = is_personal && self.taken.contains(&act.role) && !self.typed.contains_key(&act.role);
            Cue {
                options: options(&act),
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
        let lines = match first.step.action {
            Action::Recruit => self.recruit(backstage, &acts).await?,
            Action::Trade => self.trade(backstage, first).await?,
            _ => try_join_all(acts.iter().enumerate().map(|(place, act)| self.act(backstage, act, place))).await?,
        };
        self.post(lines, acts.iter().any(|act| act.step.revises));
        Ok(())
    }

    async fn act(&self, backstage: &Backstage<'_, impl Engine>, act: &Act, place: usize) -> Result<Line, EngineError> {
        if let Some(text) = self.typed.get(&act.role).filter(|_| self.taken.contains(&act.role)) {
            return Ok(Line { text: text.clone(), choice: text.clone(), ..self.line(act, Source::Visitor) });
        }
        let (Act { step, sees, .. }, engine) = (act, backstage.engine);
        let (opening, heard, question) = (self.opening(&act.role), self.heard(sees), self.fill(&step.prompt));
        let whole = format!("{heard}\n\n{question}").trim().to_owned();
        let (mut prompt, options, mut remark) = (opening.ask(&[], &whole), options(act), "");
        let shares = match step.action {
            Action::Vote => choices::vote(engine, &opening, &whole).await?,
            Action::Rank => {
                let sentences: Vec<_> =
                    options.iter().map(|option| format!("{} {option}", step.start).trim().to_owned()).collect();
                choices::rank(engine, &opening, &heard, &question, &sentences).await?
            }
            Action::Judge => {
                let last = |role: &String| {
                    sees.iter()
                        .map(|&place| &self.lines[place])
                        .rfind(|line| line.role == *role)
                        .map_or("", |line| &line.text)
                };
                let texts = [last(&options[0]), last(&options[1])];
                let verdict = choices::judge(engine, &opening, &self.scenario.task, texts, &question).await?;
                prompt = opening.ask(&[], &crate::judging::question(&self.scenario.task, texts, &question));
                remark = if verdict.orders_disagree() { " The two orders disagreed." } else { " Both orders agreed." };
                vec![verdict.first_wins(), 1.0 - verdict.first_wins()]
            }
            _ => {
                let seed = self.settings.seed + (self.lines.len() + place) as u64;
                let steering = Steering { start: self.fill(&step.start), stops: opening.stops(), guidance: None };
                let line = Line { prompt, ..self.line(act, Source::Model) };
                let sampling =
                    Sampling { seed, max_tokens: step.tokens.unwrap_or(USUAL_TOKENS), ..self.settings.sampling() };
                return speak(engine, line, sampling, steering, &|text| (backstage.show)(place, text)).await;
            }
        };
        let choice = options[best(&shares)].clone();
        let text = format!("{} {choice}.{remark}", step.start).trim().into();
        Ok(Line {
            text,
            choice,
            prompt,
            tokens: 1,
            shares: options.into_iter().zip(shares).collect(),
            ..self.line(act, Source::Choice(step.action))
        })
    }

    async fn recruit(
        &mut self,
        backstage: &Backstage<'_, impl Engine>,
        acts: &[Act],
    ) -> Result<Vec<Line>, EngineError> {
        let advice: Vec<_> =
            acts[0].sees.iter().map(|&place| crate::text::shorten(&self.lines[place].text, 100)).collect();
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
