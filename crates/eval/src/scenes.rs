//! Scenes with two characters: how often a reply is empty, or speaks for someone else.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use twofold_core::Id;
use twofold_core::chat::turn::Scene;
use twofold_core::domain::character::{Character, Exchange};
use twofold_core::domain::pane::Pane;
use twofold_core::domain::profile::OwnRole;
use twofold_core::domain::profile::Profile;
use twofold_core::domain::story::Member;

use crate::bench::{Bench, Verdict, matches, verdict};

#[derive(Deserialize)]
pub struct Case {
    role: Person,
    characters: Vec<Person>,
    /// An empty one lets the next character speak.
    messages: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Person {
    name: String,
    description: String,
    greeting: String,
    examples: Vec<Exchange>,
}

pub struct Spoken {
    speaker: String,
    others: Vec<String>,
    message: String,
    reply: String,
}

impl Spoken {
    pub fn line(&self) -> String {
        json!({ "speaker": self.speaker, "others": self.others, "message": self.message, "reply": self.reply })
            .to_string()
    }

    /// The name that a reply is begun with counts as no word. It finds an action or a line under another's name, another who “says” or “asks”, and a claim to be another. A reader finds more.
    pub fn keeps_to_itself(&self) -> Result<Verdict> {
        let is_own = |part: &&str| self.speaker.split_whitespace().any(|own| own == *part);
        let parts: Vec<_> = self
            .others
            .iter()
            .flat_map(|name| name.split_whitespace())
            .filter(|part| !is_own(part))
            .map(fancy_regex::escape)
            .collect();
        let (name, speaks) =
            (format!("({})", parts.join("|")), "(says|said|asks|asked|replies|replied|answers|adds|whispers)");
        let pattern = format!(
            r#"(^|\s)\*{name}\b|\b{name}\W{{0,2}}:|\b{name} {speaks}\b[^.!?"]*["“]|["”],? {name} {speaks}|\bI(['’]m| am) {name}\b(?!['’])"#
        );
        Ok(verdict(
            self.reply.replacen(&self.speaker, "", 1).contains(char::is_alphanumeric)
                && !matches(&pattern, &self.reply)?,
            || self.line(),
        ))
    }
}

impl Bench {
    pub async fn scene(&self, case: &Case) -> Result<Vec<Spoken>> {
        let character = |own: &Person| Character {
            id: Id::of(&own.name),
            name: own.name.clone(),
            description: own.description.clone(),
            examples: own.examples.clone(),
            card: json!({ "first_mes": own.greeting }),
            ..Character::default()
        };
        let cast: Vec<_> = case.characters.iter().map(character).collect();
        let role =
            OwnRole { id: Id::default(), name: case.role.name.clone(), description: case.role.description.clone() };
        let profile = Profile { role: Some(role.id.clone()), roles: vec![role], ..Profile::new("") };
        let (mut scene, mut spoken) =
            (Scene { character: cast[0].clone(), ..Scene::new(profile, [Pane::Role].into(), "") }, Vec::new());
        scene.conversation.story.cast = cast.iter().map(Member::of).collect();
        for message in &case.messages {
            let next =
                scene.conversation.story.next_speaker(message, &scene.character.id, scene.conversation.character());
            scene.character = cast.iter().find(|own| own.id == *next).unwrap_or(&cast[0]).clone();
            let mut plan = scene.plan(&self.engine, &self.index, message, 0).await?;
            plan.answer(&self.engine).await;
            spoken.push(Spoken {
                speaker: scene.character.name.clone(),
                others: [scene.conversation.story.company(&scene.character.id), vec![case.role.name.clone()]].concat(),
                message: message.clone(),
                reply: plan.turn.replies[&Pane::Role].text.clone(),
            });
            scene.parent = Some(plan.turn.id.clone());
            scene.conversation.add(plan.turn, plan.openings);
        }
        Ok(spoken)
    }
}
