//! A step in which a role votes, ranks or judges.

use twofold_interface::{Engine, EngineError, Message};

use super::protocol::Choice;
use super::routing::Act;
use super::{Line, Run, Source, VISITOR, choices};
use crate::asking::judging;
use crate::asking::likelihood::{best, shares};
use crate::asking::reviewing::{asks_for_review, asks_for_sounder, is_review, review};
use crate::base::text::sentences;
use crate::domain::opening::Opening;

/// Each option's probability, what the model was asked, and a remark to follow the choice.
type Chosen = (Vec<f64>, Vec<Message>, &'static str);

impl Line {
    /// Why its choice is not to be trusted, if it is of such a kind. `docs/stage.md` has the measurements.
    pub fn caveat(&self) -> Option<&'static str> {
        if let (Source::Choice(action), false) = (self.source, is_review(&self.prompt)) {
            action.caveat()
        } else {
            None
        }
    }
}

impl Run {
    pub(super) async fn choose(&self, engine: &impl Engine, act: &Act, among: &Choice) -> Result<Line, EngineError> {
        let (Act { step, sees, .. }, opening) = (act, self.opening(&act.role));
        let (shares, prompt, remark) = match among {
            Choice::Vote => self.vote(engine, &opening, act).await?,
            Choice::Rank { options } => {
                let sentences: Vec<_> =
                    options.iter().map(|option| format!("{} {option}", step.start).trim().to_owned()).collect();
                let (evidence, question) = (self.heard(sees), self.fill(&step.prompt));
                (
                    choices::rank(engine, &opening, &evidence, &question, &sentences).await?,
                    opening.ask(&[], &self.asked(act)),
                    "",
                )
            }
            Choice::Judge { roles } => self.judge(engine, &opening, act, roles).await?,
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

    /// With the interjections among `sees`.
    fn topic(&self, task: &str, sees: &[usize]) -> String {
        let interjections: Vec<_> = sees.iter().copied().filter(|&place| self.lines[place].kind == VISITOR).collect();
        format!("{task}\n{}", self.heard(&interjections)).trim_end().into()
    }

    async fn vote(&self, engine: &impl Engine, voter: &Opening, act: &Act) -> Result<Chosen, EngineError> {
        // The task's own words say nothing of what the vote is about.
        let wording = act.step.prompt.replace("{task}", "{task}\n");
        let question = sentences(&wording).last().unwrap_or_default();
        let seen: Vec<_> =
            act.sees.iter().map(|&place| &self.lines[place]).filter(|line| line.kind != VISITOR).collect();
        let Some((answer, earlier)) = seen.split_last().filter(|_| asks_for_review(question)) else {
            let asked = self.asked(act);
            return Ok((choices::vote(engine, voter, &asked).await?, voter.ask(&[], &asked), ""));
        };
        // What was answered is in the prompt, or in the line before, or else is the task.
        let lead = wording.trim_end().strip_suffix(question).unwrap_or_default().trim();
        let task = match (lead.split_once(": ").map_or(lead, |(_, task)| task), earlier.last()) {
            (lead, _) if lead.contains("{task}") => self.task(),
            ("", Some(line)) if line.kind != answer.kind => &line.text,
            ("", _) => self.task(),
            (lead, _) => lead,
        };
        let own = self.lines.iter().filter(|line| line.role == answer.role);
        let heard =
            own.flat_map(|line| line.saw.iter().copied()).filter(|&place| self.lines[place].role != answer.role);
        let (topic, heard) = (self.topic(task, &act.sees), self.heard(&Vec::from_iter(heard)));
        // The step's own words stand last in its prompt.
        let heard =
            heard + " " + answer.prompt.last().and_then(|asked| asked.content.lines().last()).unwrap_or_default();
        let reviewed = review(engine, voter, &topic, &heard, answer.answer()).await?;
        let remark = if reviewed.is_hollow { " A rule found that it is empty, or only repeats the task." } else { "" };
        Ok((shares(&[reviewed.logit, 0.0]), reviewed.prompt, remark))
    }

    async fn judge(
        &self,
        engine: &impl Engine,
        judge: &Opening,
        act: &Act,
        roles: &[String; 2],
    ) -> Result<Chosen, EngineError> {
        let last = |role: &String| {
            let line = act.sees.iter().map(|&place| &self.lines[place]).rfind(|line| line.role == *role);
            line.map_or("", |line| &line.text)
        };
        let (texts, topic, quality) =
            (roles.each_ref().map(last), self.topic(self.task(), &act.sees), self.fill(&act.step.prompt));
        if asks_for_sounder(&quality) {
            let [first, second] = choices::review_both(engine, judge, &topic, texts).await?;
            let shares = shares(&[first.logit, second.logit]);
            let prompt = if best(&shares) == 0 { first.prompt } else { second.prompt };
            return Ok((shares, prompt, " Each was heard alone, so their order played no part."));
        }
        let verdict = judging::compare(engine, judge, &topic, texts, &quality).await?;
        let remark = if verdict.orders_disagree() { " The two orders disagreed." } else { " Both orders agreed." };
        let prompt = judge.ask(&[], &judging::question(&topic, texts, &quality));
        Ok((vec![verdict.first_wins(), 1.0 - verdict.first_wins()], prompt, remark))
    }
}

impl Line {
    /// Without given words that only introduce it, such as “Here it is:”.
    fn answer(&self) -> &str {
        match self.text.split_at_checked(self.given) {
            Some((given, own)) if given.trim_end().ends_with(':') => own,
            _ => &self.text,
        }
    }
}
