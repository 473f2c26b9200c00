//! Writes a reply's safe tree as HTML or as Markdown: with its formatting, and with nothing that could act.

use crate::base::text::escape;
use crate::chat::markdown::{Element, Node};

pub fn html(nodes: &[Node]) -> String {
    let one = |node: &Node| {
        let (element, inside) = match node {
            Node::Text(text) => return escape(text),
            Node::LineBreak => return "<br>".into(),
            Node::Rule => return "<hr>".into(),
            Node::Element(element, inside) => (element, html(inside)),
        };
        let tag = match element {
            Element::Heading => return format!("<p><strong>{inside}</strong></p>"),
            Element::List(Some(start)) => return format!("<ol start=\"{start}\">{inside}</ol>"),
            Element::List(None) => "ul",
            Element::Paragraph => "p",
            Element::Quote => "blockquote",
            Element::CodeBlock => "pre",
            Element::Item => "li",
            Element::Emphasis => "em",
            Element::Strong => "strong",
            Element::Struck => "s",
            Element::Code => "code",
            Element::Table => "table",
            Element::Row => "tr",
            Element::Cell => "td",
        };
        format!("<{tag}>{inside}</{tag}>")
    };
    nodes.iter().map(one).collect()
}

pub fn markdown(nodes: &[Node]) -> String {
    blocks(nodes, "\n\n")
}

fn is_block(node: &Node) -> bool {
    use Element::{CodeBlock, Heading, List, Paragraph, Quote, Table};
    matches!(node, Node::Rule | Node::Element(Paragraph | Heading | Quote | CodeBlock | List(_) | Table, _))
}

fn blocks(nodes: &[Node], gap: &str) -> String {
    let block = |nodes: &[Node]| match nodes {
        [Node::Rule] => "***".into(),
        [Node::Element(Element::Paragraph, inside)] => line(inside),
        [Node::Element(Element::Heading, inside)] => format!("**{}**", line(inside)),
        [Node::Element(Element::Quote, inside)] => format!("> {}", markdown(inside).replace('\n', "\n> ")),
        [Node::Element(Element::CodeBlock, inside)] => {
            let (code, fence) = fenced(inside, 3);
            format!("{fence}\n{}\n{fence}", code.trim_end_matches('\n'))
        }
        [Node::Element(Element::List(start), items)] => list(*start, items),
        [Node::Element(Element::Table, rows)] => table(rows),
        inline => line(inline),
    };
    nodes.chunk_by(|a, b| !is_block(a) && !is_block(b)).map(block).collect::<Vec<_>>().join(gap)
}

fn children(node: &Node) -> &[Node] {
    if let Node::Element(_, inside) = node { inside } else { &[] }
}

fn list(start: Option<u64>, items: &[Node]) -> String {
    let is_loose = items.iter().flat_map(children).any(|node| matches!(node, Node::Element(Element::Paragraph, _)));
    let gap = if is_loose { "\n\n" } else { "\n" };
    let item = |(item, place): (&Node, u64)| {
        let mark = start.map_or("- ".into(), |start| format!("{}. ", start + place));
        format!("{mark}{}", blocks(children(item), gap).replace('\n', &format!("\n{}", " ".repeat(mark.len()))))
    };
    items.iter().zip(0..).map(item).collect::<Vec<_>>().join(gap)
}

fn table(rows: &[Node]) -> String {
    let row =
        |row: &Node| children(row).iter().map(|cell| format!("| {} ", line(children(cell)))).collect::<String>() + "|";
    let mut lines: Vec<_> = rows.iter().map(row).collect();
    lines.insert(lines.len().min(1), "| --- ".repeat(rows.first().map_or(0, |head| children(head).len())) + "|");
    lines.join("\n")
}

/// Code as it is, with a run of backticks that it does not have.
fn fenced(nodes: &[Node], least: usize) -> (String, String) {
    let code: String =
        nodes.iter().map(|node| if let Node::Text(text) = node { text.as_str() } else { "\n" }).collect();
    let longest = code.split(|mark| mark != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(least.max(longest + 1));
    (code, fence)
}

fn line(nodes: &[Node]) -> String {
    let is_text = |node: &Node| matches!(node, Node::Text(_));
    let stretch = |nodes: &[Node]| match nodes {
        [Node::LineBreak] => "  \n".into(),
        [Node::Element(Element::Emphasis, inside)] => format!("*{}*", line(inside)),
        [Node::Element(Element::Strong, inside)] => format!("**{}**", line(inside)),
        [Node::Element(Element::Struck, inside)] => format!("~~{}~~", line(inside)),
        // In a table, a bar would end the cell and leave the rest bare.
        [Node::Element(Element::Code, inside)] => match fenced(inside, 1) {
            (code, _) if code.contains(['|', '`']) => escaped(&code),
            (code, fence) => format!("{fence}{code}{fence}"),
        },
        [Node::Element(_, inside)] => line(inside),
        texts => escaped(&fenced(texts, 0).0.replace('\n', " ")),
    };
    nodes.chunk_by(|a, b| is_text(a) && is_text(b)).map(stretch).collect()
}

/// Markdown that shows `text` as it is, with no link, image, tag or heading.
pub fn literal(text: &str) -> String {
    text.split(['\n', '\r']).map(|line| escaped(line.trim())).collect::<Vec<_>>().join("  \n")
}

fn escaped(line: &str) -> String {
    let number = line.len() - line.trim_start_matches(|digit: char| digit.is_ascii_digit()).len();
    let is_escaped = |index: usize, mark: char| {
        "\\`*_[]<>&|~@".contains(mark)
            || index == 0 && "#-+=".contains(mark)
            || index == number && index > 0 && ".)".contains(mark)
    };
    let escaped =
        line.char_indices().flat_map(|(index, mark)| is_escaped(index, mark).then_some('\\').into_iter().chain([mark]));
    // Some readers link a bare address.
    escaped.collect::<String>().replace("://", "\\://").replace("www.", "www\\.")
}

/// A page that stands alone, as far as its heading. It has no script, and its policy lets it request nothing.
pub fn page_start(title: &str, style: &str) -> String {
    let title = escape(title);
    format!(
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"color-scheme\" content=\"light dark\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <meta name=\"viewport\" content=\"width=device-width\"><title>{title}</title><style>{style}</style>\n\
         <h1>{title}</h1>"
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::markdown::parse;

    #[test]
    fn formatting_comes_back_as_it_showed() {
        let reply = "Try **these**, *slowly*:\n\n3. One `a < b`\n   - inner\n4. Two\n\n> Quoted\n> twice\n\n```\nif x:\n    y()\n```\n\n| A | B |\n|---|---|\n| 1 | ~~2~~ |";
        assert_eq!(html(&parse(&markdown(&parse(reply)))), html(&parse(reply)));
        assert!(html(&parse(reply)).contains("<ol start=\"3\"><li>One <code>a &lt; b</code><ul><li>inner"));
    }

    #[test]
    fn nothing_that_could_act_is_written() {
        let hostile = "![a](https://example.com/a) <img src=x> &lt;b&gt; [r]\n\n[r]: https://example.com\n\n<div>\n```\n<script>\n</div>";
        let written = markdown(&parse(hostile));
        let acts = |event: &pulldown_cmark::Event| {
            use pulldown_cmark::{Event, Tag};
            matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }))
        };
        assert_eq!(pulldown_cmark::Parser::new(&written).find(acts), None, "{written}");
        assert!(!html(&parse(hostile)).contains("<img") && !html(&parse(hostile)).contains("<script"));
    }
}
