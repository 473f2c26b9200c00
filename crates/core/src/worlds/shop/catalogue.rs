//! The shop's products, and its search.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::base::text::words;
use crate::language::words::stem;
use crate::worlds::data::{Data, require, require_names};

/// One page, as in WebShop.
const MOST_HITS: usize = 10;
/// BM25's usual settings.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    pub departments: Vec<Department>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Department {
    pub kind: String,
    pub icon: String,
    /// The values of each group, such as the colours. Every product comes in all.
    pub options: BTreeMap<String, Vec<String>>,
    pub products: Vec<Product>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Product {
    pub title: String,
    pub attributes: Vec<String>,
    /// In dollars.
    pub price: u32,
}

pub type Listing<'a> = (&'a Department, &'a Product);

fn stems(text: &str) -> Vec<String> {
    words(text).iter().map(|word| stem(word)).collect()
}

impl Catalogue {
    pub fn listings(&self) -> impl Iterator<Item = Listing<'_>> {
        self.departments.iter().flat_map(|department| department.products.iter().map(move |one| (department, one)))
    }

    pub fn find(&self, title: &str) -> Option<Listing<'_>> {
        self.listings().find(|(_, product)| product.title.eq_ignore_ascii_case(title))
    }

    /// Titles, the best first by BM25. A hit with less than three quarters of the best's score is left out.
    pub fn search(&self, query: &str) -> Vec<String> {
        let text = |(department, product): Listing| {
            // The kind counts most, so that “poster” does not find a magazine with a free one.
            stems(&format!("{0} {0} {0} {1} {2}", department.kind, product.title, product.attributes.join(" ")))
        };
        let texts: Vec<_> = self.listings().map(text).collect();
        let (count, mut scores) = (texts.len() as f64, vec![0.0; texts.len()]);
        let usual_length = texts.iter().map(Vec::len).sum::<usize>() as f64 / count;
        for term in BTreeSet::from_iter(stems(query)) {
            let holders = texts.iter().filter(|text| text.contains(&term)).count() as f64;
            let rarity = (1.0 + (count - holders + 0.5) / (holders + 0.5)).ln();
            for (score, text) in scores.iter_mut().zip(&texts) {
                let times = text.iter().filter(|word| **word == term).count() as f64;
                let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * text.len() as f64 / usual_length;
                *score += rarity * times * (SATURATION + 1.0) / (times + SATURATION * length);
            }
        }
        let least = scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max) * 0.75;
        let mut hits: Vec<_> = self.listings().zip(scores).filter(|(_, score)| *score >= least).collect();
        hits.sort_by(|a, b| b.1.total_cmp(&a.1));
        hits.into_iter().take(MOST_HITS).map(|((_, product), _)| product.title.clone()).collect()
    }
}

impl Data for Catalogue {
    fn built_in() -> &'static Self {
        static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../../../../public/data/worlds/shop.json")).expect("it is valid")
        });
        &CATALOGUE
    }

    fn check(&self) -> Result<(), String> {
        require_names(self.departments.iter().map(|department| &department.kind), 100, "departments")?;
        require_names(self.listings().map(|(_, product)| &product.title), 2000, "products")?;
        for Department { kind, options, products, .. } in &self.departments {
            require(
                !products.is_empty() && options.len() <= 4,
                format!("“{kind}” needs products, and may have 4 options"),
            )?;
            for (group, values) in options {
                require_names([group], 1, "options")?;
                require_names(values, 12, &format!("values of “{group}”"))?;
            }
            let attributes = products.iter().map(|product| &product.attributes).filter(|all| !all.is_empty());
            attributes.into_iter().try_for_each(|attributes| require_names(attributes, 6, "attributes"))?;
        }
        Ok(())
    }
}
