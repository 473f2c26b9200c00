//! A class's hand-ins, with each step's answers together.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::{Answer, Entry, HandIn, Outcome, Part};
use crate::base::Id;
use crate::base::text::{folded, shorten, tidied};
use crate::formats::table_file;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gathering {
    /// Its id and title. Where the teacher has not said, it is the one that most of the first files answer.
    pub lesson: Option<(Id, String)>,
    /// Each with its file's name, by a hash of its mark and name. So a student's number says nothing of their name.
    hand_ins: BTreeMap<Id, (String, HandIn)>,
    /// Each file's name, and the cause.
    pub left_out: Vec<(String, String)>,
}

/// What several students have alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Group<T> {
    pub content: T,
    /// Their places in [`Gathering::names`].
    pub students: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    pub part: Part,
    pub question: String,
    /// Every choice in the teacher's order, chosen or not.
    pub chosen: Vec<Group<String>>,
    /// The commonest first.
    pub written: Vec<Group<String>>,
    pub unanswered: usize,
}

/// One pane's replies, the commonest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub title: String,
    pub outcomes: Vec<Group<Outcome>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepAnswers {
    pub title: String,
    /// A question that was reworded between two hand-ins has a tally for each wording.
    pub tallies: Vec<Tally>,
    pub columns: Vec<Column>,
}

impl Gathering {
    pub const MOST_FILES: usize = 2000;

    pub fn of(lesson: Id, title: String) -> Self {
        Self { lesson: Some((lesson, title)), ..Self::default() }
    }

    /// Takes each file's name, and its hand-in or why it could not be read.
    pub fn add(&mut self, files: Vec<(String, Result<HandIn, String>)>) {
        let lessons = grouped(files.iter().filter_map(|(_, read)| read.as_ref().ok()), |own| &own.lesson);
        let commonest = lessons.iter().rev().max_by_key(|group| group.len());
        self.lesson = self.lesson.take().or(commonest.map(|group| (group[0].lesson.clone(), group[0].title.clone())));
        for (file, read) in files {
            let refused = match read {
                Ok(hand_in) => self.take(file, hand_in),
                Err(cause) => Some((file, cause)),
            };
            self.left_out.extend(refused);
        }
    }

    /// Returns the file that is left out for it, if one is. Of one student's two, the later counts.
    fn take(&mut self, file: String, hand_in: HandIn) -> Option<(String, String)> {
        let key = Id::of(&(&hand_in.mark, folded(&hand_in.name)));
        match self.hand_ins.get(&key) {
            _ if self.lesson.as_ref().is_some_and(|(lesson, _)| *lesson != hand_in.lesson) => {
                Some((file, format!("It answers another lesson, “{}”.", shorten(&hand_in.title, 80))))
            }
            Some((other, kept)) if kept.steps == hand_in.steps => Some((
                file.clone(),
                if *other == file {
                    "It was given twice.".into()
                } else {
                    format!("It was given twice: {other} is the same.")
                },
            )),
            Some((other, kept)) if kept.time >= hand_in.time => Some((file, superseded(other))),
            None if self.hand_ins.len() >= Self::MOST_FILES => {
                Some((file, format!("A class can have {} files.", Self::MOST_FILES)))
            }
            _ => self.hand_ins.insert(key, (file.clone(), hand_in)).map(|(earlier, _)| (earlier, superseded(&file))),
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.hand_ins.values().map(|(_, hand_in)| hand_in.name.as_str()).collect()
    }

    /// Each step's entries with their students. The latest file gives the order of the steps.
    fn entries(&self) -> Vec<Vec<(usize, &Entry)>> {
        let mut students: Vec<_> = self.hand_ins.values().map(|(_, hand_in)| hand_in).enumerate().collect();
        students.sort_by_key(|(_, hand_in)| std::cmp::Reverse(hand_in.time));
        let all = students.into_iter().flat_map(|(student, own)| own.steps.iter().map(move |entry| (student, entry)));
        grouped(all, |(_, entry)| &entry.id)
    }

    pub fn steps(&self) -> Vec<StepAnswers> {
        let step = |mut entries: Vec<(usize, &Entry)>| {
            let title = entries[0].1.title.clone();
            entries.sort_by_key(|&(student, _)| student);
            let answers =
                entries.iter().flat_map(|&(student, entry)| entry.answers.iter().map(move |own| (student, own)));
            let outcomes =
                entries.iter().flat_map(|&(student, entry)| entry.outcomes.iter().map(move |own| (student, own)));
            let mut tallies: Vec<_> = grouped(answers, |(_, own)| own.asked()).iter().map(|own| tally(own)).collect();
            tallies.sort_by_key(|tally| tally.part);
            let column =
                |own: Vec<(usize, &Outcome)>| Column { title: own[0].1.title.clone(), outcomes: alike(own, |own| own) };
            StepAnswers {
                title,
                tallies,
                columns: grouped(outcomes, |(_, own)| &own.title).into_iter().map(column).collect(),
            }
        };
        self.entries().into_iter().map(step).collect()
    }

    /// A row for each answer and each outcome.
    pub fn to_csv(&self) -> Vec<u8> {
        let header = ["Student", "Step", "Step title", "Part", "Question or message", "Answer or reply", "Source"];
        let (names, mut rows) = (self.names(), vec![header.map(String::from).to_vec()]);
        for (mut entries, number) in self.entries().into_iter().zip(1..) {
            entries.sort_by_cached_key(|&(student, _)| (folded(names[student]), student));
            for (student, entry) in entries {
                let answers = entry.answers.iter().map(|own| [own.part.title(), &own.question, &own.text, ""]);
                let outcomes =
                    entry.outcomes.iter().map(|own| [own.title.as_str(), &own.message, &own.text, &own.source]);
                let (student, number) = (names[student], format!("{number}"));
                let row = |rest| {
                    [student, &number, &entry.title]
                        .into_iter()
                        .chain::<[&str; 4]>(rest)
                        .map(table_file::inert)
                        .collect()
                };
                rows.extend(answers.chain(outcomes).map(row));
            }
        }
        table_file::write(&rows)
    }
}

fn superseded(by: &str) -> String {
    format!("The same student handed in again later, as {by}.")
}

/// In the order in which each key first comes. No group is empty.
fn grouped<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        match *places.entry(key(&item)).or_insert(groups.len()) {
            place if place < groups.len() => groups[place].push(item),
            _ => groups.push(vec![item]),
        }
    }
    groups
}

/// The commonest first.
fn alike<'a, T: Clone, K: Hash + Eq>(items: Vec<(usize, &'a T)>, key: impl Fn(&'a T) -> K) -> Vec<Group<T>> {
    let group = |own: Vec<(usize, &T)>| {
        let mut students: Vec<_> = own.iter().map(|&(student, _)| student).collect();
        students.dedup();
        Group { content: own[0].1.clone(), students }
    };
    let mut groups: Vec<_> = grouped(items, |&(_, item)| key(item)).into_iter().map(group).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.students.len()));
    groups
}

/// `answers` are to one question, and there is at least one.
fn tally(answers: &[(usize, &Answer)]) -> Tally {
    let Answer { part, question, choices, .. } = answers[0].1;
    let texts = || answers.iter().map(|&(student, answer)| (student, &answer.text));
    let chosen = |choice: &String| Group {
        content: choice.clone(),
        students: texts().filter(|(_, text)| *text == choice).map(|(student, _)| student).collect(),
    };
    let written = texts().filter(|(_, text)| !text.is_empty() && !choices.contains(text)).collect();
    Tally {
        part: *part,
        question: question.clone(),
        chosen: choices.iter().map(chosen).collect(),
        written: alike(written, |text| folded(tidied(text).trim_end_matches(['.', '!']))),
        unanswered: texts().filter(|(_, text)| text.is_empty()).count(),
    }
}
