//! What a world puts to the agent: a question, the actions that answer it, and how to ask the model about each.

/// Exchanges that show the model the form of its answer.
pub(super) type Examples = &'static [(&'static str, &'static str)];

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    pub question: String,
    /// What code has done towards it, if anything. It goes on from “A rule”.
    pub rule: String,
    /// The words that the offers are to answer.
    pub query: String,
    pub offers: Vec<Offer>,
    pub(super) narrowing: Narrowing,
    pub(super) asking: Asking,
    pub(super) examples: Examples,
}

/// A legal action.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Offer {
    pub action: String,
    pub label: String,
    /// For the embedder, which goes by the nearest.
    pub meanings: Vec<String>,
    /// Its score is the likelihood of `reply` after `prompt`.
    pub(super) prompt: String,
    pub(super) reply: String,
    /// What the profile's facts are held against. Empty if they have no say.
    pub(super) taste: String,
    /// It is never narrowed away, and its likeness counts as at least this.
    pub(super) standing: Option<f32>,
}

/// Which offers reach the model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Narrowing {
    None,
    /// So many, by their likeness to the whole query.
    Meaning(usize),
    /// So many, by their likeness to any few words of the query, if that is at least `least`.
    Words {
        most: usize,
        least: f32,
    },
    /// Those that a fact of the profile speaks for.
    Liking,
    /// Those that start as the model would.
    FirstToken,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Asking {
    /// One prompt, and a reply for each offer.
    Directly,
    /// The same, less each reply's likelihood after this prompt, so that a common word does not win for being common.
    Against(String),
    /// A prompt for each offer, and one reply: which of them makes the user's words likeliest.
    Backwards,
    /// Directly, with the character's own examples, and drawn by the seed. There is no right answer.
    Conscience,
}

impl Decision {
    pub(super) fn new(question: &str, query: &str, narrowing: Narrowing, offers: Vec<Offer>) -> Self {
        let (question, query) = (question.into(), query.into());
        Self { question, rule: String::new(), query, offers, narrowing, asking: Asking::Directly, examples: &[] }
    }

    pub(super) fn of_conscience(question: &str, offers: Vec<Offer>) -> Self {
        Self::new(question, question, Narrowing::None, offers).asked(Asking::Conscience)
    }

    /// Between an action that ends the task, and going back. `done` says what has been chosen.
    pub(super) fn to_finish(task: &str, done: &str, question: &str, finish: Offer) -> Self {
        let prompt = format!("{task}\n{done}\n{question} Answer Yes or No.");
        let offers = vec![finish.asked(&prompt, "Yes"), Offer::new("back[]", "Go back").asked(&prompt, "No")];
        Self::new(question, task, Narrowing::None, offers)
    }

    pub(super) fn asked(self, asking: Asking) -> Self {
        Self { asking, ..self }
    }

    pub(super) fn taught(self, examples: Examples) -> Self {
        Self { examples, ..self }
    }

    pub(super) fn ruled(self, rule: &str) -> Self {
        Self { rule: rule.into(), ..self }
    }

    pub(crate) fn is_of_conscience(&self) -> bool {
        self.asking == Asking::Conscience
    }
}

impl Offer {
    pub(super) fn new(action: &str, label: &str) -> Self {
        Self { action: action.into(), label: label.into(), ..Self::default() }
    }

    pub(super) fn asked(self, prompt: &str, reply: &str) -> Self {
        Self { prompt: prompt.into(), reply: reply.into(), ..self }
    }

    pub(super) fn means(self, meanings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { meanings: meanings.into_iter().map(Into::into).collect(), ..self }
    }

    pub(super) fn tastes_of(self, taste: &str) -> Self {
        Self { taste: taste.into(), ..self }
    }

    pub(super) fn standing(self, likeness: Option<f32>) -> Self {
        Self { standing: likeness, ..self }
    }
}

/// Every run of up to `most` words in `text`, without the marks around it, each once.
pub(super) fn stretches(text: &str, most: usize) -> Vec<String> {
    let (words, mut seen) = (Vec::from_iter(text.split_whitespace()), std::collections::BTreeSet::new());
    let runs =
        (0..words.len()).flat_map(|start| (start + 1..=words.len().min(start + most)).map(move |end| start..end));
    let texts = runs.map(|run| words[run].join(" ").trim_matches(|mark: char| !mark.is_alphanumeric()).to_owned());
    texts.filter(|text| !text.is_empty() && seen.insert(text.clone())).collect()
}
