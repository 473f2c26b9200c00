//! The attention cache on the GPU: one buffer for each layer, in pages that sequences share.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use super::gpu::Buffer;
use super::shaders::Shaders;
use crate::kernels::{Heads, PAGE_TOKENS};

/// In one layer: keys and values, of 16 bits each.
pub fn page_bytes(heads: Heads) -> u64 {
    (PAGE_TOKENS * 2 * heads.key_value * heads.size * size_of::<u16>()) as u64
}

/// Hands out the numbers of pages, and reuses those that are free before it begins another.
pub struct Pool {
    free: RefCell<Vec<u32>>,
    begun: Cell<usize>,
    most: usize,
}

struct Page {
    number: u32,
    pool: Rc<Pool>,
}

impl Drop for Page {
    fn drop(&mut self) {
        self.pool.free.borrow_mut().push(self.number);
    }
}

impl Pool {
    pub fn new(most: usize) -> Rc<Self> {
        Rc::new(Self { free: RefCell::default(), begun: Cell::new(0), most })
    }

    pub fn pages_in_use(&self) -> usize {
        self.begun.get() - self.free.borrow().len()
    }

    fn take(self: &Rc<Self>) -> Option<Rc<Page>> {
        let begin = || (self.begun.get() < self.most).then(|| self.begun.replace(self.begun.get() + 1) as u32);
        let number = self.free.borrow_mut().pop().or_else(begin)?;
        Some(Rc::new(Page { number, pool: Rc::clone(self) }))
    }
}

/// One sequence's pages.
#[derive(Default)]
pub struct Pages {
    pages: Vec<Rc<Page>>,
    /// A shared page that the next step must copy. Until then, nothing else may be given its number.
    original: Option<Rc<Page>>,
}

impl Pages {
    /// Shares the first `tokens` positions.
    pub fn fork(&self, tokens: usize) -> Self {
        Self { pages: self.pages[..tokens.div_ceil(PAGE_TOKENS)].to_vec(), original: None }
    }

    /// Makes these positions, which follow those that it holds, its own to write.
    pub fn make_room(&mut self, pool: &Rc<Pool>, positions: Range<usize>) -> Option<()> {
        for index in positions.start / PAGE_TOKENS..positions.end.div_ceil(PAGE_TOKENS) {
            match self.pages.get_mut(index) {
                Some(page) if Rc::strong_count(page) > 1 => self.original = Some(std::mem::replace(page, pool.take()?)),
                Some(_) => {}
                None => self.pages.push(pool.take()?),
            }
        }
        Some(())
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.pages.iter().map(|page| page.number)
    }

    /// For the step that is being submitted.
    pub fn take_original(&mut self) -> Option<u32> {
        self.original.take().map(|page| page.number)
    }
}

/// The pages' contents.
pub struct Store {
    pub layers: Vec<(Buffer, wgpu::BindGroup)>,
    page_bytes: u64,
    pages: usize,
}

impl Store {
    pub fn new(shaders: &Shaders, layers: usize, page_bytes: u64, pages: usize) -> Self {
        let layer = |_| {
            let buffer = shaders.gpu.buffer(pages as u64 * page_bytes);
            let group = shaders.gpu.bind(&shaders.layouts.cache, &[&buffer]);
            (buffer, group)
        };
        Self { layers: (0..layers).map(layer).collect(), page_bytes, pages }
    }

    /// Grows by half, if the pool has outgrown it. What is returned must be kept until the commands are submitted.
    pub fn keep_up(&mut self, pool: &Pool, shaders: &Shaders, encoder: &mut wgpu::CommandEncoder) -> Option<Self> {
        if pool.begun.get() <= self.pages {
            return None;
        }
        let pages = pool.begun.get().max(self.pages * 3 / 2).min(pool.most);
        let old = std::mem::replace(self, Self::new(shaders, self.layers.len(), self.page_bytes, pages));
        for ((old, _), (new, _)) in old.layers.iter().zip(&self.layers) {
            encoder.copy_buffer_to_buffer(old, 0, new, 0, old.size());
        }
        Some(old)
    }
}
