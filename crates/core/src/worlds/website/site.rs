//! A site's pages, and the tasks that they suggest.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::worlds::data::{Data, Dice, require, require_names};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    /// The agent starts on the first.
    pub pages: Vec<Page>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Page {
    pub id: String,
    pub title: String,
    /// It describes a link to the page.
    pub about: String,
    pub text: String,
    /// A link to the page shows it.
    pub picture: Option<Picture>,
    pub links: Vec<String>,
    pub form: Option<Form>,
    /// Wordings of a task that ends here. A field's label in braces stands for its value.
    pub tasks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Picture {
    pub icon: String,
    pub caption: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    pub button: String,
    pub fields: Vec<Field>,
}

/// A list of `options`, or else a text box, for which a drawn task takes one of `examples`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    pub label: String,
    pub options: Vec<String>,
    pub examples: Vec<String>,
}

/// The page to end on, and what its form is to be sent with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Goal {
    pub page: String,
    pub values: BTreeMap<String, String>,
}

impl Page {
    pub fn fields(&self) -> &[Field] {
        self.form.as_ref().map_or(&[], |form| &form.fields)
    }

    /// All that the agent is told of it beforehand, besides its title.
    pub fn description(&self) -> &str {
        self.picture.as_ref().map_or(&self.about, |picture| &picture.caption)
    }

    /// A link to it, as the accessibility tree has it.
    pub fn node(&self) -> String {
        format!("link '{}': {}", self.title, self.description())
    }
}

impl Site {
    pub fn page(&self, id: &str) -> Option<&Page> {
        self.pages.iter().find(|page| page.id == id)
    }

    pub fn draw(&self, dice: &mut Dice) -> (String, Goal) {
        let page = *dice.pick(&Vec::from_iter(self.pages.iter().filter(|page| !page.tasks.is_empty())));
        let (mut task, mut values) = (dice.pick(&page.tasks).clone(), BTreeMap::new());
        for Field { label, options, examples } in page.fields() {
            let value = dice.pick(if options.is_empty() { examples } else { options });
            task = task.replacen(&format!("{{{label}}}"), value, 1);
            values.insert(label.clone(), value.clone());
        }
        (task, Goal { page: page.id.clone(), values })
    }
}

impl Data for Site {
    fn built_in() -> &'static Self {
        static SITE: LazyLock<Site> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../../../../public/data/worlds/website.json")).expect("it is valid")
        });
        &SITE
    }

    fn check(&self) -> Result<(), String> {
        require_names(self.pages.iter().map(|page| &page.id), 100, "pages")?;
        require_names(self.pages.iter().map(|page| &page.title), 100, "titles")?;
        require(self.pages.iter().any(|page| !page.tasks.is_empty()), "some page needs tasks")?;
        for page in &self.pages {
            let (id, are_known) = (&page.id, page.links.iter().all(|link| self.page(link).is_some()));
            require(are_known && page.links.len() <= 50, format!("“{id}” may have 50 links, each to a page's id"))?;
            let are_short = page.tasks.iter().chain([&page.about]).all(|text| text.len() <= 500);
            require(are_short && page.description().len() <= 500, format!("“{id}” has a text of over 500 bytes"))?;
            if let Some(Form { button, fields }) = &page.form {
                require_names([button], 1, "buttons")?;
                require_names(fields.iter().map(|field| &field.label), 6, &format!("fields of “{id}”"))?;
            }
            for Field { label, options, examples } in page.fields() {
                require_names(options.iter().chain(examples), 30, &format!("options or examples of “{label}”"))?;
            }
        }
        Ok(())
    }
}
