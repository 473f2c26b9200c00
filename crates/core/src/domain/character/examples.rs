//! A card's example dialogue, between its text and exchanges.

use super::Exchange;

const USER: [&str; 4] = ["{{user}}:", "<user>:", "user:", "you:"];
const CHARACTER: [&str; 3] = ["{{char}}:", "<bot>:", "<char>:"];

fn strip<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_at_checked(label.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(label))
        .map(|(_, rest)| rest.trim())
}

/// `names` are what the character may be called in it. Text with no speaker is the character's.
pub fn read(text: &str, names: [&str; 2]) -> Vec<Exchange> {
    let names = names.map(|name| format!("{name}:"));
    let (mut examples, mut example, mut is_user) = (Vec::new(), Exchange::default(), false);
    for mut line in text.lines().map(str::trim) {
        if let Some(rest) = strip(line, "<start>") {
            examples.push(std::mem::take(&mut example));
            (line, is_user) = (rest, false);
        }
        let labels = CHARACTER.into_iter().chain(names.iter().map(String::as_str));
        if let Some(rest) = USER.iter().find_map(|label| strip(line, label)) {
            examples.extend((!example.reply.trim().is_empty()).then(|| std::mem::take(&mut example)));
            (line, is_user) = (rest, true);
        } else if let Some(rest) = labels.into_iter().find_map(|label| strip(line, label)) {
            (line, is_user) = (rest, false);
        }
        let half = if is_user { &mut example.user } else { &mut example.reply };
        half.extend([line, "\n"]);
    }
    let trimmed = |example: Exchange| Exchange { user: example.user.trim().into(), reply: example.reply.trim().into() };
    examples.into_iter().chain([example]).map(trimmed).filter(|example| !example.reply.is_empty()).collect()
}

pub fn write(examples: &[Exchange]) -> String {
    let dialogue = |Exchange { user, reply }: &Exchange| match user.as_str() {
        "" => format!("<START>\n{{{{char}}}}: {reply}"),
        _ => format!("<START>\n{{{{user}}}}: {user}\n{{{{char}}}}: {reply}"),
    };
    examples.iter().map(dialogue).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_reads_alike() {
        let example = |user: &str, reply: &str| Exchange { user: user.into(), reply: reply.into() };
        let expected = [example("", "Hi."), example("Who?", "Me.\nWho else?")];
        for text in [
            "{{char}}: Hi.\n{{user}}: Who?\n{{char}}: Me.\nWho else?",
            "<START>\r\nHi.\r\n<start>\r\n{{USER}}: Who?\r\nAda: Me.\r\nWho else?\r\nYou: Bye",
            &write(&expected),
        ] {
            assert_eq!(read(text, ["Ada", "A"]), expected, "{text}");
        }
    }
}
