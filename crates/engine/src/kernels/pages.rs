//! The attention cache: keys and values as 16-bit integers, in pages that sequences share.
//!
//! Pages come from a pool that is allocated when the model loads. A sequence that starts like
//! another shares its pages, and copies one only before writing to it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use super::Heads;
use super::block::{Block, COLUMNS, ROWS};
use super::elementwise::{quantize, round, scale_for};

/// A page's values are one block wide.
pub const PAGE_TOKENS: usize = COLUMNS;
/// The largest magnitude for which a block's 32 products still fit a 32-bit sum.
pub const LIMIT: i16 = 8191;

/// One page of one key-value head in one layer.
#[derive(Clone, Copy)]
pub struct HeadPage<'a> {
    /// `[16 positions][32 dimensions]`: positions are rows.
    pub keys: &'a [Block<i16>],
    /// `[16 dimensions]`: dimensions are rows, and positions are columns.
    pub values: &'a [Block<i16>],
    pub scales: &'a Scales,
}

/// One for each position.
#[derive(Clone, Copy, Default)]
pub struct Scales {
    pub keys: [f32; PAGE_TOKENS],
    pub values: [f32; PAGE_TOKENS],
}

/// Both fields are `[layer][key-value head]`; `blocks` then has the keys, and the values.
#[derive(Default)]
struct Contents {
    blocks: Vec<Block<i16>>,
    scales: Vec<Scales>,
}

pub struct PagePool {
    layers: usize,
    heads: Heads,
    free: RefCell<Vec<Contents>>,
    in_use: Cell<usize>,
}

impl PagePool {
    /// Allocates as many pages as fit both bounds. More are added only if live sequences need them.
    pub fn new(layers: usize, heads: Heads, most_tokens: usize, most_bytes: usize) -> (Rc<Self>, usize) {
        let pool = Self { layers, heads, free: RefCell::default(), in_use: Cell::new(0) };
        let pages = (most_tokens / PAGE_TOKENS).min(most_bytes / Self::page_bytes(layers, heads));
        pool.free.replace((0..pages).map(|_| pool.allocate()).collect());
        (Rc::new(pool), pages)
    }

    pub fn page_bytes(layers: usize, heads: Heads) -> usize {
        layers * heads.key_value * (2 * blocks_each(heads) * size_of::<Block<i16>>() + size_of::<Scales>())
    }

    pub fn pages_in_use(&self) -> usize {
        self.in_use.get()
    }

    fn allocate(&self) -> Contents {
        let heads = self.layers * self.heads.key_value;
        Contents {
            blocks: vec![Block::default(); heads * 2 * blocks_each(self.heads)],
            scales: vec![Scales::default(); heads],
        }
    }

    fn take(self: &Rc<Self>) -> Page {
        self.in_use.set(self.in_use.get() + 1);
        let contents = self.free.borrow_mut().pop().unwrap_or_else(|| self.allocate());
        Page { contents, pool: Rc::clone(self) }
    }

    /// The index of a head's scales, and the ranges of its keys and its values.
    fn locate(&self, layer: usize, head: usize) -> (usize, Range<usize>, Range<usize>) {
        let (index, each) = (layer * self.heads.key_value + head, blocks_each(self.heads));
        let start = index * 2 * each;
        (index, start..start + each, start + each..start + 2 * each)
    }
}

/// The blocks that a page of one head's keys takes, and likewise its values.
fn blocks_each(heads: Heads) -> usize {
    heads.blocks_across() * PAGE_TOKENS / ROWS
}

struct Page {
    contents: Contents,
    pool: Rc<PagePool>,
}

impl Clone for Page {
    fn clone(&self) -> Self {
        let mut copy = self.pool.take();
        copy.contents.blocks.copy_from_slice(&self.contents.blocks);
        copy.contents.scales.copy_from_slice(&self.contents.scales);
        copy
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

    pub(super) fn write(&mut self, layer: usize, head: usize, position: usize, key: &[f32], value: &[f32]) {
        let (page, slot) = (position / PAGE_TOKENS, position % PAGE_TOKENS);
        if page == self.pages.len() {
            self.pages.push(Rc::new(self.pool.take()));
        }
        let Contents { blocks, scales } = &mut Rc::make_mut(&mut self.pages[page]).contents;
        let (index, keys, values) = self.pool.locate(layer, head);

        let (scale, inverse) = scale_for(key, LIMIT);
        scales[index].keys[slot] = scale;
        let panel = &mut blocks[keys][slot / ROWS * self.pool.heads.blocks_across()..];
        for (block, part) in panel.iter_mut().zip(key.chunks(COLUMNS)) {
            let mut integers = [0; COLUMNS];
            quantize(part, inverse, &mut integers);
            block.set_row(slot % ROWS, &integers);
        }

        let (scale, inverse) = scale_for(value, LIMIT);
        scales[index].values[slot] = scale;
        for (block, part) in blocks[values].iter_mut().zip(value.chunks(ROWS)) {
            for (row, value) in part.iter().enumerate() {
                block.set(row, slot, round(value * inverse) as i16);
            }
        }
    }

    pub(super) fn head(&self, layer: usize, head: usize) -> Vec<HeadPage<'_>> {
        let (index, keys, values) = self.pool.locate(layer, head);
        (self.pages.iter().map(|page| &page.contents))
            .map(|Contents { blocks, scales }| HeadPage {
                keys: &blocks[keys.clone()],
                values: &blocks[values.clone()],
                scales: &scales[index],
            })
            .collect()
    }
}
