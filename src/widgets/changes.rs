//! A text, with what it has otherwise than another marked.

use leptos::prelude::*;
use twofold_core::base::diff::Change;

pub fn changes_view(changes: Vec<(Change, String)>) -> AnyView {
    let mark = |(change, text): (Change, String)| match change {
        Change::Kept => text.into_any(),
        Change::Removed => view! { <del>{text}</del> }.into_any(),
        Change::Added => view! { <ins>{text}</ins> }.into_any(),
    };
    view! {
        <p class="changes" dir="auto" tabindex="0">
            {changes.into_iter().map(mark).collect_view()}
        </p>
    }
    .into_any()
}
