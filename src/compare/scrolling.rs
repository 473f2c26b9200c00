//! Keeps a pane's latest reply in sight from its first line. It follows the text only until that line reaches the top.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

const MARGIN_PIXELS: i32 = 8;
/// The message stays in sight too, unless it would take more of the pane than one part in so many.
const MESSAGE_SHARE: i32 = 4;

/// `latest` names the last line. `growth` changes whenever that line does.
pub fn follow<K: PartialEq + Send + Sync + 'static>(
    scroller: NodeRef<Div>,
    latest: Memo<K>,
    growth: impl Fn() + 'static,
) {
    // Where this last put the pane. If it is elsewhere, the reader has scrolled, and is left alone.
    let placed = StoredValue::new(None::<i32>);
    let place = move || {
        let (Some(scroller), Some(earlier)) = (scroller.try_get_untracked().flatten(), placed.try_get_value()) else {
            return;
        };
        let end = scroller.scroll_height() - scroller.client_height();
        if earlier.is_none_or(|earlier| (scroller.scroll_top() - earlier.min(end)).abs() <= 1) {
            scroller.set_scroll_top(start_of_last(&scroller).unwrap_or(0) - MARGIN_PIXELS);
            placed.set_value(Some(scroller.scroll_top()));
        }
    };
    Effect::new(move || {
        drop(latest.read());
        placed.set_value(None);
        request_animation_frame(place);
    });
    Effect::new(move || {
        growth();
        request_animation_frame(place);
    });
}

fn top(element: &Element) -> i32 {
    element.unchecked_ref::<HtmlElement>().offset_top()
}

fn start_of_last(scroller: &Element) -> Option<i32> {
    let last = scroller.query_selector(".transcript > :last-child").ok()??;
    let is_short = |sent: &Element| MESSAGE_SHARE * (top(&last) - top(sent)) <= scroller.client_height();
    let sent = last.previous_element_sibling().filter(|sent| sent.matches(".sent") == Ok(true)).filter(is_short);
    Some(top(&sent.unwrap_or(last)))
}

/// Scrolls the pane around `element`, and nothing else, until that is at its top.
pub fn bring_up(element: &Element) {
    if let Ok(Some(scroller)) = element.closest(".scroller") {
        scroller.set_scroll_top(top(element) - MARGIN_PIXELS);
    }
}
