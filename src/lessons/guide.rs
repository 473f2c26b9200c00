//! The teacher's guide, which is `docs/teaching.md`.

use leptos::prelude::*;

use crate::widgets::fields::button;
use crate::widgets::markdown;

#[component]
pub fn Guide() -> impl IntoView {
    let text =
        include_str!("../../docs/teaching.md").split_once('\n').map_or("", |(_title, text)| text).replace("\r\n", "\n");
    // A reply keeps its line breaks, but this text was wrapped for an editor.
    let text = text
        .split("\n\n")
        .map(|block| block.replace('\n', " ").replace(" - ", "\n- "))
        .collect::<Vec<_>>()
        .join("\n\n");
    view! {
        <main class="view narrow guide">
            <header>
                <h2>"Teacher's guide"</h2>
                {button("Print", "", || _ = window().print())}
            </header>
            <div class="card text">{markdown(&text)}</div>
        </main>
    }
}
