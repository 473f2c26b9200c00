//! The attention cache: keys and values as integers, in pages that sequences share.
//!
//! Pages come from a pool with a limit. A sequence that starts like another shares its pages, and copies one only
//! before writing to it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use super::Heads;
use super::block::{Block, Weight};
use super::elementwise::{quantize, round, scale_for};
use super::tile::{COLUMNS, ROWS};

/// A page's values are one block wide.
pub const PAGE_TOKENS: usize = COLUMNS;
/// The most that a step's logits take.
pub const LOGITS_MEBIBYTES: usize = 12;
/// What must still be free after a page has been allocated, since a step's temporaries abort if they find no memory.
/// WebAssembly's allocator grows by the whole of a piece that does not fit, so all but the first are small.
const HEADROOM_MEBIBYTES: [usize; 11] = [LOGITS_MEBIBYTES, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2];

/// One page of one key-value head in one layer.
#[derive(Clone, Copy)]
pub struct HeadPage<'a> {
    /// `[16 positions][32 dimensions]`: positions are rows.
    pub keys: &'a [Block<i16>],
    pub values: Values<'a>,
    pub scales: &'a Scales,
}

/// `[16 dimensions]`: dimensions are rows, and positions are columns.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    Fine(&'a [Block<i16>]),
    Coarse(&'a [Block<i8>]),
}

/// One for each position.
#[derive(Clone, Copy, Default)]
pub struct Scales {
    pub keys: [f32; PAGE_TOKENS],
    pub values: [f32; PAGE_TOKENS],
}

#[derive(Clone, Copy)]
pub struct PageShape {
    pub layers: usize,
    pub heads: Heads,
    /// Eight bits for a value, in place of sixteen. Keys have outliers, and always get sixteen.
    pub has_coarse_values: bool,
}

impl PageShape {
    pub fn bytes(self) -> u64 {
        let value = if self.has_coarse_values { size_of::<Block<i8>>() } else { size_of::<Block<i16>>() };
        let head = self.blocks_each() * (size_of::<Block<i16>>() + value) + size_of::<Scales>();
        (self.layers * self.heads.key_value) as u64 * head as u64
    }

    /// The blocks that a page of one head's keys takes, and likewise its values.
    fn blocks_each(self) -> usize {
        self.heads.blocks_across() * PAGE_TOKENS / ROWS
    }

    /// The index of a head's scales, and the range of its blocks.
    fn locate(self, layer: usize, head: usize) -> (usize, Range<usize>) {
        let index = layer * self.heads.key_value + head;
        (index, index * self.blocks_each()..(index + 1) * self.blocks_each())
    }
}

/// Each is `[layer][key-value head]`. One kind of values is empty.
#[derive(Default)]
struct Contents {
    keys: Vec<Block<i16>>,
    fine_values: Vec<Block<i16>>,
    coarse_values: Vec<Block<i8>>,
    scales: Vec<Scales>,
}

impl Contents {
    fn allocate(shape: PageShape) -> Option<Self> {
        fn zeros<T: Clone + Default>(count: usize) -> Option<Vec<T>> {
            let mut items = Vec::new();
            items.try_reserve_exact(count).ok()?;
            items.resize(count, T::default());
            Some(items)
        }
        let heads = shape.layers * shape.heads.key_value;
        let blocks = heads.checked_mul(shape.blocks_each())?;
        let coarse = if shape.has_coarse_values { blocks } else { 0 };
        let contents = Self {
            keys: zeros(blocks)?,
            fine_values: zeros(blocks - coarse)?,
            coarse_values: zeros(coarse)?,
            scales: zeros(heads)?,
        };
        let mut headroom = HEADROOM_MEBIBYTES.map(|_| Vec::<u8>::new());
        for (piece, mebibytes) in headroom.iter_mut().zip(HEADROOM_MEBIBYTES) {
            piece.try_reserve_exact(mebibytes << 20).ok()?;
        }
        std::hint::black_box(headroom);
        Some(contents)
    }
}

pub struct PagePool {
    shape: PageShape,
    free: RefCell<Vec<Contents>>,
    in_use: Cell<usize>,
    most_pages: Cell<usize>,
}

impl PagePool {
    /// Pages are allocated when they are first needed.
    pub fn new(shape: PageShape, most_pages: usize) -> Rc<Self> {
        Rc::new(Self { shape, free: RefCell::default(), in_use: Cell::new(0), most_pages: Cell::new(most_pages) })
    }

    pub fn pages_in_use(&self) -> usize {
        self.in_use.get()
    }

    /// It falls to what the pool has, should the device refuse more memory.
    pub fn most_pages(&self) -> usize {
        self.most_pages.get()
    }

    fn take(self: &Rc<Self>) -> Option<Page> {
        let in_use = Some(self.in_use.get()).filter(|&in_use| in_use < self.most_pages.get())?;
        let Some(contents) = self.free.borrow_mut().pop().or_else(|| Contents::allocate(self.shape)) else {
            self.most_pages.set(in_use);
            return None;
        };
        self.in_use.set(in_use + 1);
        Some(Page { contents, pool: Rc::clone(self) })
    }
}

struct Page {
    contents: Contents,
    pool: Rc<PagePool>,
}

impl Page {
    fn copy(&self) -> Option<Self> {
        let mut copy = self.pool.take()?;
        copy.contents.keys.copy_from_slice(&self.contents.keys);
        copy.contents.fine_values.copy_from_slice(&self.contents.fine_values);
        copy.contents.coarse_values.copy_from_slice(&self.contents.coarse_values);
        copy.contents.scales.copy_from_slice(&self.contents.scales);
        Some(copy)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.pool.in_use.set(self.pool.in_use.get() - 1);
        self.pool.free.borrow_mut().push(std::mem::take(&mut self.contents));
    }
}

/// One sequence's keys and values. Positions past its end hold leftovers, which attention masks.
pub struct PagedCache {
    pages: Vec<Rc<Page>>,
    pool: Rc<PagePool>,
}

impl PagedCache {
    pub fn new(pool: &Rc<PagePool>) -> Self {
        Self { pages: Vec::new(), pool: Rc::clone(pool) }
    }

    /// Shares the first `tokens` positions.
    pub fn fork(&self, tokens: usize) -> Self {
        Self { pages: self.pages[..tokens.div_ceil(PAGE_TOKENS)].to_vec(), pool: Rc::clone(&self.pool) }
    }

    /// Makes these positions the cache's own to write. Nothing, if the pool has too few pages.
    pub fn make_room(&mut self, positions: Range<usize>) -> Option<()> {
        for index in positions.start / PAGE_TOKENS..positions.end.div_ceil(PAGE_TOKENS) {
            match self.pages.get_mut(index) {
                Some(page) if Rc::strong_count(page) > 1 => *page = Rc::new(page.copy()?),
                Some(_) => {}
                None => self.pages.push(Rc::new(self.pool.take()?)),
            }
        }
        Some(())
    }

    pub(super) fn write(&mut self, layer: usize, head: usize, position: usize, key: &[f32], value: &[f32]) {
        let (shape, slot) = (self.pool.shape, position % PAGE_TOKENS);
        let page = Rc::get_mut(&mut self.pages[position / PAGE_TOKENS]).expect("room was made");
        let (Contents { keys, fine_values, coarse_values, scales }, (index, blocks)) =
            (&mut page.contents, shape.locate(layer, head));

        let (scale, inverse) = scale_for(key, i16::LIMIT);
        scales[index].keys[slot] = scale;
        let panel = &mut keys[blocks.clone()][slot / ROWS * shape.heads.blocks_across()..];
        for (block, part) in panel.iter_mut().zip(key.chunks(COLUMNS)) {
            let mut integers = [0; COLUMNS];
            quantize(part, inverse, &mut integers);
            block.set_row(slot % ROWS, &integers);
        }
        scales[index].values[slot] = match shape.has_coarse_values {
            true => write_column(&mut coarse_values[blocks], slot, value),
            false => write_column(&mut fine_values[blocks], slot, value),
        };
    }

    pub(super) fn head(&self, layer: usize, head: usize) -> Vec<HeadPage<'_>> {
        let (index, blocks) = self.pool.shape.locate(layer, head);
        (self.pages.iter().map(|page| &page.contents))
            .map(|Contents { keys, fine_values, coarse_values, scales }| HeadPage {
                keys: &keys[blocks.clone()],
                values: match self.pool.shape.has_coarse_values {
                    true => Values::Coarse(&coarse_values[blocks.clone()]),
                    false => Values::Fine(&fine_values[blocks.clone()]),
                },
                scales: &scales[index],
            })
            .collect()
    }
}

/// Returns the column's scale.
fn write_column<W: Weight>(blocks: &mut [Block<W>], column: usize, values: &[f32]) -> f32 {
    let (scale, inverse) = scale_for(values, W::LIMIT);
    for (block, part) in blocks.iter_mut().zip(values.chunks(ROWS)) {
        for (row, value) in part.iter().enumerate() {
            block.set(row, column, W::of(round(value * inverse)));
        }
    }
    scale
}
