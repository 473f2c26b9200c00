//! Reads who a character is from a JSON character card, V1 to V3. Greetings, lorebooks and
//! prompt overrides are not read.

use serde_json::Value;

use crate::character::{Character, CharacterError, Exchange};

/// What `{{user}}` becomes. A profile's name never reaches a character.
const USER: &str = "User";

#[derive(Debug, thiserror::Error)]
pub enum CardError {
    #[error("It is not a JSON character card ({0}).")]
    NotJson(#[from] serde_json::Error),
    #[error("It is JSON, but not a character card: it has no name and description.")]
    NotACard,
    #[error(transparent)]
    Character(#[from] CharacterError),
}

pub fn read(json: &str) -> Result<Character, CardError> {
    let card: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
    let data = card.get("data").filter(|data| data.is_object()).unwrap_or(&card);
    let name = data["name"].as_str().filter(|_| data.get("description").is_some()).ok_or(CardError::NotACard)?;
    // Macros multiply the name, so it is held to the length of a name first.
    let name: String = name.trim().chars().take(100).collect();
    let field = |key: &str| data[key].as_str().unwrap_or_default().replace("\r\n", "\n");
    let expand = |text: &str| text.replace("{{char}}", &name).replace("{{user}}", USER).trim().to_owned();

    let parts = ["description", "personality", "scenario"].map(|key| expand(&field(key)));
    let description = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    let examples = (field("mes_example").split("<START>").flat_map(|dialogue| dialogue.split("{{user}}:").skip(1)))
        .filter_map(|exchange| exchange.split_once("{{char}}:"))
        .map(|(user, reply)| Exchange { user: expand(user), reply: expand(reply) })
        .filter(|example| !example.user.is_empty() && !example.reply.is_empty())
        .collect();
    Ok(Character { name, description, examples, ..Character::blank() }.checked()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flat_and_nested_cards_read_alike() {
        let data = r#"{"name":"Ada","description":"{{char}} teaches {{user}}.","personality":null,"scenario":"A school.",
            "mes_example":"<START>\r\n{{user}}: Hi\r\n{{char}}: Good day, {{user}}."}"#;
        for json in [data.to_owned(), format!("\u{feff}{{\"spec\":\"chara_card_v2\",\"data\":{data}}}")] {
            let character = read(&json).unwrap();
            assert_eq!(character.description, "Ada teaches User.\nA school.");
            assert_eq!(character.examples, [Exchange { user: "Hi".into(), reply: "Good day, User.".into() }]);
        }
        assert!(matches!(read(r#"{"name":"a package"}"#), Err(CardError::NotACard)));
    }
}
