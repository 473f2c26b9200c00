//! Linked pages with forms, read as an accessibility tree (Mind2Web, arXiv 2306.06070; WebArena, arXiv 2307.13854).

mod site;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use site::{Field, Goal, Page, Site};

use super::data::{self, Dice, Own, WorldError};
use super::decision::{Asking, Decision, Examples, Narrowing, Offer, stretches};
use super::{Drawing, Effect, Layout, Outcome, Rules, Setting, Tile};
use crate::base::text::{shorten, words};

const MOST_TYPED_WORDS: usize = 6;
const FIELDS: Examples = &[
    ("Send 2 lilies to 14 Elm Road. Rosa Diaz here, by the way.\ntextbox 'Your name'", "Rosa Diaz."),
    ("I want to close account X4471.\ntextbox 'Account number'", "X4471."),
    ("Could you mend my leaky old kettle by tonight?\ntextbox 'Thing'", "kettle."),
    ("Send the bill to j.fox@example.com please\ntextbox 'Email'", "j.fox@example.com."),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Website {
    site: Own<Site>,
    task: String,
    goal: Option<Goal>,
    /// The ids of the pages that Back returns through, and last of the one that is showing.
    trail: Vec<String>,
    visited: BTreeSet<String>,
    /// What the showing form holds, by label.
    values: BTreeMap<String, String>,
    has_sent: bool,
    has_stopped: bool,
}

impl Website {
    pub fn new(setting: &Setting, task: &mut String, dice: &mut Dice) -> Result<Self, WorldError> {
        let site = Own::<Site>::read(&setting.data)?;
        let goal = data::goal(&setting.goal, task, || site.draw(dice), |_| None)?;
        if goal.as_ref().is_some_and(|goal| site.page(&goal.page).is_none()) {
            return Err(WorldError { field: "goal", cause: "its page is unknown".into() });
        }
        let (trail, (values, has_sent, has_stopped)) = (vec![site.pages[0].id.clone()], Default::default());
        let visited = trail.iter().cloned().collect();
        Ok(Self { site, task: task.clone(), goal, trail, visited, values, has_sent, has_stopped })
    }

    fn page(&self) -> &Page {
        self.trail.last().and_then(|id| self.site.page(id)).unwrap_or(&self.site.pages[0])
    }

    fn links(&self) -> impl Iterator<Item = &Page> {
        self.page().links.iter().filter_map(|id| self.site.page(id))
    }

    fn filled(&self) -> String {
        let value = |field: &Field| Some(format!("{}: {}", field.label, self.values.get(&field.label)?));
        self.page().fields().iter().filter_map(value).collect::<Vec<_>>().join(", ")
    }

    fn tree(&self) -> String {
        let page = self.page();
        let text = (!page.text.is_empty()).then(|| format!("text '{}'", page.text));
        let picture = page.picture.as_ref().map(|picture| format!("image '{}'", picture.caption));
        let field = |Field { label, options, .. }: &Field| {
            let value = self.values.get(label).map(|value| format!(" = '{value}'")).unwrap_or_default();
            match options.is_empty() {
                true => format!("textbox '{label}'{value}"),
                false => format!("combobox '{label}'{value}: {}", options.join(", ")),
            }
        };
        let form =
            page.fields().iter().map(field).chain(page.form.iter().map(|form| format!("button '{}'", form.button)));
        let nodes = text.into_iter().chain(picture).chain(self.links().map(Page::node)).chain(form);
        nodes.fold(format!("page '{}'", page.title), |tree, node| format!("{tree}\n  {node}"))
    }

    /// Each element is asked about alone, so that its place on the page cannot sway the model.
    fn where_to_go(&self) -> Decision {
        let element = |offer: Offer, node: String, meaning: String| {
            offer.asked(&format!("{node}\nWhat does a visitor who clicks this want?"), &self.task).means([meaning])
        };
        let link = |page: &Page| {
            let (title, about) = (&page.title, page.description());
            let (label, meaning) = match page.picture {
                Some(_) => (format!("{title}: {about}"), about.into()),
                None => (title.clone(), format!("{title}: {about}")),
            };
            element(Offer::new(&format!("click[{title}]"), &label), page.node(), meaning)
        };
        let mut offers: Vec<_> = self.links().filter(|page| !self.visited.contains(&page.id)).map(link).collect();
        let (page, stop) = (self.page(), Offer::new("stop[]", "Stop here"));
        let (is_dead_end, is_home) = (offers.is_empty(), self.trail.len() == 1);
        if is_dead_end && !is_home {
            let back = Offer::new("back[]", "Go back");
            offers.push(element(back, "link 'Back': something else".into(), "something else".into()));
        }
        // A page that only leads on is no answer.
        let is_hub = page.text.is_empty() && !page.links.is_empty();
        let may_stop = if is_home { is_dead_end } else { !is_hub };
        if may_stop {
            offers.push(element(stop, page.node(), format!("{}: {}", page.title, page.description())));
        }
        let decision = Decision::new("Where next?", &self.task, Narrowing::Meaning(4), offers).asked(Asking::Backwards);
        decision.ruled(if self.visited.len() > self.trail.len() { "left out the links that were tried." } else { "" })
    }

    fn what_to_enter(&self, Field { label, options, .. }: &Field) -> Decision {
        let (question, node) = (format!("What goes in “{label}”?"), format!("textbox '{label}'"));
        let prompt = format!("{}\n{node}", self.task);
        let offer = |verb: &str, value: &String| {
            Offer::new(&format!("{verb}[{label}: {value}]"), value).asked(&prompt, &format!("{value}.")).means([value])
        };
        let decision = if options.is_empty() {
            let mut texts = stretches(&self.task, MOST_TYPED_WORDS);
            // What a list of the form has for an option is meant for that list.
            let listed: Vec<_> =
                self.page().fields().iter().flat_map(|field| &field.options).map(|one| words(one)).collect();
            texts.retain(|text| !listed.contains(&words(text)));
            texts.extend(texts.is_empty().then(|| shorten(&self.task, 40)));
            let offers = texts.iter().map(|text| offer("type", text)).collect();
            Decision::new(&question, &self.task, Narrowing::FirstToken, offers)
                .ruled("takes the fields in order, and allows only words of the task.")
        } else {
            let offers = options.iter().map(|option| offer("select", option)).collect();
            let decision = Decision::new(&question, &self.task, Narrowing::Words { most: 4, least: 0.0 }, offers);
            decision.asked(Asking::Against(format!("N/A\n{node}"))).ruled("takes the fields in order.")
        };
        decision.taught(FIELDS)
    }

    fn enter(&mut self, verb: &str, object: &str) -> Option<String> {
        let (label, value) = object.split_once(": ")?;
        let field = self.page().fields().iter().find(|field| field.label.eq_ignore_ascii_case(label))?;
        let value = match (verb, &field.options[..]) {
            ("type", []) => shorten(value, 200),
            ("select", options) => options.iter().find(|option| option.eq_ignore_ascii_case(value))?.clone(),
            _ => return None,
        };
        let text = format!("“{}” holds “{value}”.", field.label);
        self.values.insert(field.label.clone(), value);
        Some(text)
    }
}

impl Rules for Website {
    fn turn(&self) -> Option<usize> {
        (!self.has_sent && !self.has_stopped).then_some(0)
    }

    fn decision(&self, _: bool) -> Option<Decision> {
        let Some(form) = &self.page().form else { return Some(self.where_to_go()) };
        let send = || {
            let send = Offer::new(&format!("click[{}]", form.button), &form.button);
            Decision::to_finish(&self.task, &format!("You filled in this: {}.", self.filled()), "Send it?", send)
        };
        let empty = form.fields.iter().find(|field| !self.values.contains_key(&field.label));
        Some(empty.map_or_else(send, |field| self.what_to_enter(field)))
    }

    fn apply(&mut self, verb: &str, object: &str) -> Option<Effect> {
        let is_button = self.page().form.as_ref().is_some_and(|form| form.button.eq_ignore_ascii_case(object));
        let text = match verb {
            "click" if is_button => {
                let empty = self.page().fields().iter().find(|field| !self.values.contains_key(&field.label));
                let refusal = empty.map(|field| format!("Nothing has been entered in “{}” yet.", field.label));
                self.has_sent = refusal.is_none();
                refusal.unwrap_or_else(|| "The form is sent.".into())
            }
            "click" => {
                let id = self.links().find(|page| page.title.eq_ignore_ascii_case(object))?.id.clone();
                self.visited.insert(id.clone());
                self.trail.push(id);
                self.values.clear();
                format!("Opened “{}”.", self.page().title)
            }
            "back" if self.trail.len() > 1 => {
                self.trail.pop();
                self.values.clear();
                format!("Went back to “{}”.", self.page().title)
            }
            "stop" => {
                self.has_stopped = true;
                format!("Stopped on “{}”.", self.page().title)
            }
            _ => self.enter(verb, object)?,
        };
        Some(text.into())
    }

    /// By the final state alone, never the way there.
    fn outcome(&self) -> Option<Outcome> {
        let Goal { page, values } = self.goal.as_ref()?;
        let is_there = self.page().id == *page && if values.is_empty() { self.has_stopped } else { self.has_sent };
        let holds = |(label, value): (&String, &String)| {
            is_there && self.values.get(label).is_some_and(|held| words(held) == words(value))
        };
        let (title, sent) = (&self.site.page(page)?.title, values.values().map(String::as_str).collect::<Vec<_>>());
        let wanted = match sent.is_empty() {
            true => format!("The goal is to stop on “{title}”."),
            false => format!("The goal is to send “{title}” with: {}.", sent.join(", ")),
        };
        Some(Outcome::of([is_there].into_iter().chain(values.iter().map(holds)), wanted))
    }

    fn result(&self) -> String {
        let Page { title, text, .. } = self.page();
        match (self.has_sent, self.has_stopped) {
            (true, _) => format!("I sent the form “{title}” ({}).", self.filled()),
            (_, true) => format!("I found the page “{title}”. {text}").trim_end().into(),
            _ => "I did not finish.".into(),
        }
    }

    fn draw(&self) -> Drawing {
        let page = self.page();
        let titles: Vec<_> = self.trail.iter().filter_map(|id| Some(self.site.page(id)?.title.as_str())).collect();
        let icon = |page: &Page| page.picture.as_ref().map_or(String::new(), |picture| picture.icon.clone());
        let text = (!page.text.is_empty() || page.picture.is_some()).then(|| Tile::new(&icon(page), &page.text));
        let link = |page: &Page| {
            Tile::new(&icon(page), &page.title).detail(&page.about).does(format!("click[{}]", page.title))
        };
        let mut drawing = Drawing::at(titles.join(" › ")).with("", Layout::Lines, text).with(
            "",
            Layout::Cards,
            self.links().map(link),
        );
        for Field { label, options, .. } in page.fields() {
            let value = self.values.get(label);
            let option =
                |one: &String| Tile::new("", one).marked(value == Some(one)).does(format!("select[{label}: {one}]"));
            let textbox =
                Tile::new("", label).detail(value.cloned().unwrap_or_default()).types(format!("type[{label}: "));
            drawing = drawing.with(label, Layout::Chips, options.iter().map(option)).with(
                "",
                Layout::Lines,
                options.is_empty().then_some(textbox),
            );
        }
        let button = page.form.as_ref().map(|form| match self.has_sent {
            true => Tile::new("✓", "Sent").marked(true),
            false => Tile::new("", &form.button).does(format!("click[{}]", form.button)),
        });
        let back = (self.trail.len() > 1).then(|| Tile::new("", "Back").does("back[]"));
        let moves = back.into_iter().chain([Tile::new("", "Stop here").does("stop[]")]);
        Drawing { tree: self.tree(), ..drawing.with("", Layout::Chips, button).with("Browser", Layout::Moves, moves) }
    }
}
