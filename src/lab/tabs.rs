//! What stands above every part of the Lab.

use leptos::prelude::*;
use twofold_core::lab::Instrument;

use crate::route::Route;

pub fn heading(shown: &Route) -> AnyView {
    let tab = |(target, title): (Route, &'static str)| {
        view! {
            <a href=target.href() aria-current=(target == *shown).then_some("page")>
                {title}
            </a>
        }
    };
    let instruments = Instrument::ALL.map(|instrument| (Route::Lab(instrument), instrument.title()));
    view! {
        <header>
            <div>
                <h2>"Lab"</h2>
                <p class="muted">
                    "Measure what a persona does to the model. The word-by-word lens is under each reply in Compare."
                </p>
            </div>
        </header>
        <nav class="tabs" aria-label="Instruments">
            {[(Route::Workbench, "Workbench")].into_iter().chain(instruments).map(tab).collect_view()}
        </nav>
    }
    .into_any()
}
