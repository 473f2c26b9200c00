//! Turns a reply into a tree that can hold nothing but text and its formatting.
//!
//! HTML stays visible as text. A link or an image shows its address and leads nowhere, because an
//! address that the model writes could carry the profile away.

use pulldown_cmark::{Event, Options, Parser, Tag};

/// Deeper formatting is dropped and its text kept, so that drawing the tree needs little stack.
const MOST_DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Text(String),
    LineBreak,
    Rule,
    Element(Element, Vec<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Paragraph,
    Heading,
    Quote,
    CodeBlock,
    /// With the number of its first item, if it is numbered.
    List(Option<u64>),
    Item,
    Emphasis,
    Strong,
    Struck,
    Code,
    Table,
    Row,
    Cell,
}

pub fn parse(text: &str) -> Vec<Node> {
    children(&mut Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES), 0)
}

/// Reads up to the end of the element that is open.
fn children(events: &mut Parser, depth: usize) -> Vec<Node> {
    let (mut nodes, mut flattened) = (Vec::new(), 0);
    while let Some(event) = events.next() {
        match event {
            Event::Start(_) if depth == MOST_DEPTH => flattened += 1,
            Event::Start(tag) => {
                let inside = children(events, depth + 1);
                match (element(&tag), tag) {
                    (Some(element), _) => nodes.push(Node::Element(element, inside)),
                    (None, Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                        if inside != [Node::Text(dest_url.to_string())] =>
                    {
                        nodes.extend(inside.into_iter().chain([Node::Text(format!(" ({dest_url})"))]));
                    }
                    (None, _) => nodes.extend(inside),
                }
            }
            Event::End(_) if flattened == 0 => break,
            Event::End(_) => flattened -= 1,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => nodes.push(Node::Text(text.to_string())),
            Event::Code(text) => nodes.push(Node::Element(Element::Code, vec![Node::Text(text.to_string())])),
            // In a chat, a new line is meant as one: think of a poem.
            Event::SoftBreak | Event::HardBreak => nodes.push(Node::LineBreak),
            Event::Rule => nodes.push(Node::Rule),
            _ => {}
        }
    }
    nodes
}

fn element(tag: &Tag) -> Option<Element> {
    Some(match tag {
        Tag::Paragraph => Element::Paragraph,
        Tag::Heading { .. } => Element::Heading,
        Tag::BlockQuote(_) => Element::Quote,
        Tag::CodeBlock(_) | Tag::HtmlBlock => Element::CodeBlock,
        Tag::List(start) => Element::List(*start),
        Tag::Item => Element::Item,
        Tag::Emphasis => Element::Emphasis,
        Tag::Strong => Element::Strong,
        Tag::Strikethrough => Element::Struck,
        Tag::Table(_) => Element::Table,
        Tag::TableHead | Tag::TableRow => Element::Row,
        Tag::TableCell => Element::Cell,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_and_depth(nodes: &[Node]) -> (String, usize) {
        nodes.iter().fold((String::new(), 0), |(text, depth), node| match node {
            Node::Text(more) => (text + more, depth),
            Node::Element(_, inside) => {
                let (more, below) = text_and_depth(inside);
                (text + &more, depth.max(below + 1))
            }
            _ => (text, depth),
        })
    }

    #[test]
    fn markup_links_and_images_stay_text() {
        let shown = |markdown| text_and_depth(&parse(markdown)).0;
        assert_eq!(shown("a <b onclick=x>bold</b> word"), "a <b onclick=x>bold</b> word");
        assert_eq!(shown("<script>alert(1)</script>"), "<script>alert(1)</script>");
        assert_eq!(shown("![cat](https://example.com/c.png)"), "cat (https://example.com/c.png)");
        assert_eq!(shown("[go](javascript:void)"), "go (javascript:void)");
        assert_eq!(shown("<https://example.com>"), "https://example.com");
    }

    #[test]
    fn formatting_is_kept() {
        let strong = Node::Element(Element::Strong, vec![Node::Text("b".into())]);
        let item = Node::Element(Element::Item, vec![Node::Text("a ".into()), strong]);
        assert_eq!(parse("3. a **b**"), [Node::Element(Element::List(Some(3)), vec![item])]);
    }

    #[test]
    fn deep_nesting_is_flattened_and_loses_no_text() {
        assert_eq!(
            text_and_depth(&parse(&format!("{} deep\n\nafter", ">".repeat(5000)))),
            ("deepafter".into(), MOST_DEPTH)
        );
    }
}
