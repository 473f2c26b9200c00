//! A world as it is shown: panels of tiles, which one view draws for every world.

use crate::report::Chart;

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Drawing {
    /// Where the agent is.
    pub place: String,
    pub panels: Vec<Panel>,
    pub chart: Option<Chart>,
    /// The text that the agent's options are taken from, where that is not the picture itself.
    pub tree: String,
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Panel {
    pub title: String,
    pub layout: Layout,
    pub tiles: Vec<Tile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    Cards,
    Chips,
    Lines,
    /// A marked tile is the agent's.
    Chat,
    /// Chips that are shown only to someone who plays by hand.
    Moves,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tile {
    pub icon: String,
    pub label: String,
    pub detail: String,
    /// It is chosen, held or done.
    pub is_marked: bool,
    pub control: Option<Control>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// An action.
    Press(String),
    /// The start of an action, which the typed text and a bracket complete. The tile's detail is the text so far.
    Type(String),
}

impl Drawing {
    pub(super) fn at(place: impl Into<String>) -> Self {
        Self { place: place.into(), ..Self::default() }
    }

    /// A panel with no tiles is left out.
    pub(super) fn with(mut self, title: &str, layout: Layout, tiles: impl IntoIterator<Item = Tile>) -> Self {
        let tiles: Vec<_> = tiles.into_iter().collect();
        self.panels.extend((!tiles.is_empty()).then(|| Panel { title: title.into(), layout, tiles }));
        self
    }
}

impl Tile {
    pub(super) fn new(icon: &str, label: impl Into<String>) -> Self {
        Self { icon: icon.into(), label: label.into(), ..Self::default() }
    }

    pub(super) fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub(super) fn marked(self, is_marked: bool) -> Self {
        Self { is_marked, ..self }
    }

    pub(super) fn does(self, action: impl Into<String>) -> Self {
        Self { control: Some(Control::Press(action.into())), ..self }
    }

    pub(super) fn types(self, start: impl Into<String>) -> Self {
        Self { control: Some(Control::Type(start.into())), ..self }
    }
}
