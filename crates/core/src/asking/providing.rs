//! Has an engine attach the vectors and the adapter that a request needs, or says why it cannot.

use twofold_catalogue::CATALOGUE;
use twofold_catalogue::add_ons::{self, TRAITS};
use twofold_interface::{Engine, LoadError, Shaping};

use crate::domain::way::Way;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unusable {
    #[error("The sliders were made for {0}. Load that, or set them back to zero.")]
    Sliders(String),
    #[error("This {} was made for {models}. Load that, or choose another way.", way.id())]
    ShippedForOthers { way: Way, models: String },
    #[error(
        "The file of this {} is not here: it was replaced or deleted, or stayed behind when the character went into a link or a lesson. Open it again in the studio, or import the exported card.",
        .0.id()
    )]
    Missing(Way),
    #[error("The {} cannot be used: {cause}.", way.id())]
    Refused { way: Way, cause: String },
}

impl Unusable {
    /// The engine's own words are about models.
    pub(crate) fn refused(way: Way, error: LoadError) -> Self {
        let cause = match error {
            LoadError::Unsupported(cause) | LoadError::Unreadable(cause) => cause,
            LoadError::Corrupt(cause) => format!("it is damaged ({cause})"),
            LoadError::Truncated { found, expected } => format!("only {found} of its {expected} bytes are there"),
            LoadError::WebPage | LoadError::NotGguf => "it is no GGUF file".into(),
            LoadError::TooLarge { .. } | LoadError::OutOfMemory => "the device has too little free memory".into(),
        };
        Self::Refused { way, cause }
    }

    fn missing(way: Way, name: &str) -> Self {
        let others = CATALOGUE.chat.iter().filter(|chat| add_ons::on_demand(chat).any(|file| file.name == name));
        match others.map(|chat| chat.name.as_str()).collect::<Vec<_>>().join(" or ") {
            models if models.is_empty() => Self::Missing(way),
            models if TRAITS.contains(&name) => Self::Sliders(models),
            models => Self::ShippedForOthers { way, models },
        }
    }
}

pub async fn provide(engine: &impl Engine, shaping: &Shaping) -> Result<(), Unusable> {
    for name in shaping.names() {
        let way = if shaping.adapter.as_deref() == Some(name) { Way::Adapter } else { Way::Vector };
        if !engine.provide(name).await.map_err(|error| Unusable::refused(way, error))? {
            return Err(Unusable::missing(way, name));
        }
    }
    Ok(())
}
