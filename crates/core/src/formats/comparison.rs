//! A conversation as a document: each message, with every pane's reply to it.

use super::markup::{html, literal, markdown, page_start};
use crate::base::text::escape;
use crate::chat::markdown::{Node, parse};
use crate::domain::conversation::{Author, Conversation, Outcome, Reply, Turn};
use crate::domain::pane::Pane;
use crate::personalize::knowledge::Knowledge;

const CAVEAT: &str = "Made with Twofold. The replies come from a small model, and may be wrong.";
const STYLE: &str = "body{font:1rem/1.5 system-ui,sans-serif;max-width:70rem;margin:auto;padding:1rem;color-scheme:light dark}\
    article{overflow-wrap:anywhere}pre{white-space:pre-wrap}h2{font-size:1.1rem;margin-top:2rem;white-space:pre-wrap}h3{font-size:1rem;margin:0}\
    div{display:grid;gap:1rem;grid-template-columns:repeat(auto-fit,minmax(min(16rem,100%),1fr))}\
    section{border:1px solid #8886;border-top:4px solid #888;border-radius:.5rem;padding:.75rem}\
    .role{border-top-color:#d9772b}.profile{border-top-color:#2b8fd0}.both{border-top:4px double #d9772b}small{opacity:.8}";

pub struct Comparison<'a> {
    pub conversation: &'a Conversation,
    pub knowledge: &'a Knowledge<'a>,
    /// Leaves out every reply that the profile had a part in.
    pub omits_profile: bool,
}

/// Whether the profile, or a character that was made from one, had a part in a reply.
pub fn holds_profile(conversation: &Conversation, pane: Pane, reply: &Reply) -> bool {
    pane.has_profile() || conversation.voices(reply).any(|speaker| speaker.is_individualized)
}

impl Comparison<'_> {
    /// Without what the profile has given up.
    pub fn shown(&self) -> Conversation {
        self.knowledge.profile.withdrawn.taken_out_of(self.conversation)
    }

    /// Each reply's pane, heading, text and footnote.
    fn replies(&self, turn: &Turn) -> Vec<(Pane, String, Vec<Node>, String)> {
        let is_shown =
            |(pane, reply): &(Pane, &Reply)| !self.omits_profile || !holds_profile(self.conversation, *pane, reply);
        let entry = |(pane, reply): (Pane, &Reply)| {
            let own = if turn.replies.get(&pane).is_some_and(|preset| std::ptr::eq(preset, reply)) {
                ""
            } else {
                " (added pane)"
            };
            // In a file, one that was only withdrawn is blank too.
            let shortfall =
                if reply.outcome == Outcome::Erased { Some("This reply is left out.") } else { reply.shortfall() };
            let remarks = shortfall.into_iter().chain(reply.credit()).map(String::from);
            let used = reply
                .uses
                .iter()
                .filter_map(|used| self.knowledge.wording(&used.id))
                .map(|fact| format!("Used: {fact}"));
            let model = (reply.author == Author::Model || reply.is_joint).then(|| {
                format!("{}, seed {}, temperature {}", reply.model, reply.settings.seed, reply.settings.temperature)
            });
            let note = remarks.chain(used).chain(model).collect::<Vec<_>>().join(" ");
            (pane, self.conversation.byline(pane, reply) + own, parse(&reply.text), note)
        };
        turn.all_replies().filter(is_shown).map(entry).collect()
    }

    pub fn to_markdown(&self) -> String {
        let shown = self.shown();
        let mut text = format!("# {}\n\n{CAVEAT}\n", literal(&shown.name()));
        for turn in shown.branch(shown.head.as_ref()) {
            text += &format!("\n---\n\n**You:** {}\n", literal(&turn.text));
            for (_, heading, reply, note) in self.replies(turn) {
                text += &format!("\n### {}\n\n{}\n\n*{}*\n", literal(&heading), markdown(&reply), literal(&note));
            }
        }
        text
    }

    pub fn to_html(&self) -> String {
        let shown = self.shown();
        let mut page = page_start(&shown.name(), STYLE) + &format!("<p>{CAVEAT}</p>\n");
        for turn in shown.branch(shown.head.as_ref()) {
            page += &format!("<h2 dir=\"auto\">You: {}</h2><div>", escape(&turn.text));
            for (pane, heading, reply, note) in self.replies(turn) {
                let (heading, reply, note) = (escape(&heading), html(&reply), escape(&note));
                page += &format!(
                    "<section class=\"{}\"><h3>{heading}</h3><article dir=\"auto\">{reply}</article><small>{note}</small></section>",
                    pane.id()
                );
            }
            page += "</div>\n";
        }
        page
    }
}
