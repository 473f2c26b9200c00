//! Draws the safe tree that core makes of a reply.

use leptos::prelude::*;
use twofold_core::chat::markdown::{Element, Node, parse};

pub fn markdown(text: &str) -> Vec<AnyView> {
    parse(text).into_iter().map(draw).collect()
}

fn draw(node: Node) -> AnyView {
    let (element, inside): (_, Vec<_>) = match node {
        Node::Text(text) => return text.into_any(),
        Node::LineBreak => return view! { <br /> }.into_any(),
        Node::Rule => return view! { <hr /> }.into_any(),
        Node::Element(element, inside) => (element, inside.into_iter().map(draw).collect()),
    };
    match element {
        Element::Paragraph => view! { <p>{inside}</p> }.into_any(),
        // A reply's headings are not the page's.
        Element::Heading => view! {
            <p>
                <strong>{inside}</strong>
            </p>
        }
        .into_any(),
        Element::Quote => view! { <blockquote>{inside}</blockquote> }.into_any(),
        Element::CodeBlock => view! { <pre>{inside}</pre> }.into_any(),
        Element::List(None) => view! { <ul>{inside}</ul> }.into_any(),
        Element::List(Some(start)) => view! { <ol start=start>{inside}</ol> }.into_any(),
        Element::Item => view! { <li>{inside}</li> }.into_any(),
        Element::Emphasis => view! { <em>{inside}</em> }.into_any(),
        Element::Strong => view! { <strong>{inside}</strong> }.into_any(),
        Element::Struck => view! { <s>{inside}</s> }.into_any(),
        Element::Code => view! { <code>{inside}</code> }.into_any(),
        Element::Table => view! { <table>{inside}</table> }.into_any(),
        Element::Row => view! { <tr>{inside}</tr> }.into_any(),
        Element::Cell => view! { <td>{inside}</td> }.into_any(),
    }
}
