//! Where the user wants models to run. It is about this device, so it is in local storage, and in no backup.

use leptos::prelude::window;
use twofold_interface::placement::Wish;

/// With the version of what is kept under it.
const KEY: &str = "twofold/1/device";

fn store() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

pub fn read() -> Wish {
    store().and_then(|store| Wish::named(&store.get_item(KEY).ok()??)).unwrap_or_default()
}

/// Returns whether it was kept.
pub fn write(wish: Wish) -> bool {
    match wish {
        Wish::Auto => store().is_none_or(|store| store.remove_item(KEY).is_ok()),
        _ => store().is_some_and(|store| store.set_item(KEY, wish.name()).is_ok()),
    }
}
