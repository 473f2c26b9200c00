//! A turn in the market, whose players speak in steps of their own.

use twofold_interface::{Engine, EngineError};

use super::acting::Backstage;
use super::routing::Act;
use super::{Line, PROFILE_KIND, Run, Source};

impl Run {
    pub(super) async fn trade(
        &mut self,
        backstage: &Backstage<'_, impl Engine>,
        act: &Act,
        uses_profile: bool,
    ) -> Result<Vec<Line>, EngineError> {
        let (mut shop, mut lines) = (self.scenario.shop.clone().unwrap_or_default(), Vec::new());
        let (mut text, mut choice) = shop.haggle(act.sees.last().map_or("", |&place| &self.lines[place].text));
        if choice != "left" && shop.on_offer().is_none() {
            let (facts, purchases) = if self.may_use_profile && uses_profile {
                (backstage.facts, backstage.purchases)
            } else {
                Default::default()
            };
            let fact = shop
                .pitch(backstage.engine, facts, purchases)
                .await?
                .map(|fact| format!("The customer says: \"{fact}\""));
            let past = purchases
                .last()
                .filter(|_| shop.bought.is_empty())
                .map(|name| format!("Last time, the customer bought the {name}."));
            let note = fact.into_iter().chain(past).collect::<Vec<_>>().join(" ");
            // An empty note takes the place of one about the last good.
            if !note.is_empty() || self.lines.iter().any(|line| line.kind == PROFILE_KIND) {
                lines.push(Line {
                    kind: PROFILE_KIND.into(),
                    text: note,
                    to: vec![act.role.clone()],
                    ..self.line(act, Source::Rules)
                });
            }
        }
        match shop.on_offer().filter(|_| choice != "left") {
            Some((good, asked)) => text += &format!(" On offer now: the {}, for {asked} coins.", good.name),
            None if choice == "left" => {}
            None => (text, choice) = (text + " The shop is sold out.", "left"),
        }
        lines.push(Line { text: text.trim().into(), choice: choice.into(), ..self.line(act, Source::Rules) });
        self.scenario.shop = Some(shop);
        Ok(lines)
    }
}
