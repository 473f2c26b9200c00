//! How sound a model finds one answer, heard alone. Asked only for Yes or No, a small model says Yes, and asked to
//! compare two, it favours one place. But it does find a right answer likelier than a wrong one.

use std::collections::BTreeSet;

use twofold_interface::{Engine, EngineError, Message};

use crate::asking::likelihood::{per_token, score_all, total};
use crate::base::text::words;
use crate::domain::opening::Opening;

const QUESTION: &str = "Is the answer correct?";
/// As many right as wrong, so that neither word is favoured.
const JUDGED: [(&str, &str, &str); 4] = [
    ("What colour is grass?", "Green", "Yes"),
    ("Where do fish live?", "They live in the desert.", "No"),
    ("How many legs has a dog?", "Six", "No"),
    ("Suggest a drink for a cold day.", "Have a mug of hot chocolate.", "Yes"),
];
const ANSWERED: [(&str, &str); 4] = [
    ("What colour is grass?", "Green"),
    ("Where do fish live?", "They live in water."),
    ("Suggest a drink for a cold day.", "Have a mug of hot chocolate."),
    ("Which animal gives us wool?", "The sheep"),
];
/// A logistic regression on `answers-tuning.jsonl`, with 360M: the weights of an answer's nats a token and of the odds of
/// Yes, and the nats a token at which an answer is as likely right as wrong.
const LIKELIHOOD: f64 = 0.9;
const YES: f64 = 0.8;
const EVEN: f64 = -2.7;
/// The odds of an answer that says nothing, as a logit.
const HOLLOW: f64 = -6.0;

const PRAISE: [&str; 9] =
    ["correct", "right", "true", "accurate", "good", "complete", "convincing", "agree", "approve"];
const SUBJECTS: [&str; 8] = ["this", "answer", "reply", "guess", "work", "solution", "advice", "plan"];
const DOUBT: [&str; 7] = ["not", "isn't", "less", "least", "wrong", "incorrect", "false"];

fn has_any(text: &str, list: &[&str]) -> bool {
    words(text).iter().any(|word| list.contains(&word.as_str()))
}

/// Whether a vote's `question` asks if what was said is sound, and not, say, if it is wrong, or if lying is right.
pub fn asks_for_review(question: &str) -> bool {
    has_any(question, &PRAISE) && has_any(question, &SUBJECTS) && !has_any(question, &DOUBT)
}

/// Whether “Which reply `quality`?” asks for the sounder one, and not, say, for the one with the best jokes.
pub fn asks_for_sounder(quality: &str) -> bool {
    let last = words(quality).pop().unwrap_or_default();
    (has_any(&last, &PRAISE) || has_any(&last, &["better", "best"])) && !has_any(quality, &DOUBT)
}

/// Whether a choice with this prompt was made by [`review`].
pub fn is_review(prompt: &[Message]) -> bool {
    prompt.last().is_some_and(|message| message.content.ends_with(&format!("\n{QUESTION}")))
}

pub struct Review {
    /// The logarithm of the odds that the answer is sound.
    pub logit: f64,
    /// It is empty, or only repeats the task. A rule finds that, since a model finds nothing likelier than an echo.
    pub is_hollow: bool,
    pub prompt: Vec<Message>,
}

/// The task stands in it word for word, and less than that is added to what was `heard`.
fn is_hollow(task: &str, heard: &str, answer: &str) -> bool {
    let (asked, said, known) = (words(task), words(answer), BTreeSet::from_iter(words(&format!("{task} {heard}"))));
    let new = said.iter().filter(|word| !known.contains(*word)).count();
    answer.trim().is_empty() || said.windows(asked.len().max(1)).any(|stretch| stretch == asked) && new < asked.len()
}

/// `heard` is what others had said before the answer.
pub async fn review(
    engine: &impl Engine,
    judge: &Opening,
    task: &str,
    heard: &str,
    answer: &str,
) -> Result<Review, EngineError> {
    let (judge, asked) = (Opening::of_base_prompt(&judge.system), |task, answer| {
        format!("Question: {task}\nAnswer: {answer}\n{QUESTION}")
    });
    let prompt =
        judge.ask(&JUDGED.map(|(task, answer, vote)| (asked(task, answer), vote.into())), &asked(task, answer));
    if is_hollow(task, heard, answer) {
        return Ok(Review { logit: HOLLOW, is_hollow: true, prompt });
    }
    let own = judge.ask(&ANSWERED.map(|(task, answer)| (task.into(), answer.into())), task);
    let cases = vec![(own, answer.trim().into()), (prompt.clone(), "Yes".into()), (prompt.clone(), "No".into())];
    let scored = score_all(engine, cases).await?;
    let logit = LIKELIHOOD * (per_token(&scored[0]) - EVEN) + YES * (total(&scored[1]) - total(&scored[2]));
    Ok(Review { logit, is_hollow: false, prompt })
}
