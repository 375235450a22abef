//! The attention cache, which lets a prompt reuse the start of an earlier one.

use candle_core::{Result, Tensor};

/// Room is added this many tokens at a time: the whole window would take gigabytes.
const GROWTH: usize = 256;

/// The keys and values of the tokens read so far.
#[derive(Default)]
pub(crate) struct Cache {
    /// The tokens that the layers hold. Truncating this rewinds the cache.
    pub(super) tokens: Vec<u32>,
    pub(super) layers: Vec<LayerCache>,
}

impl Cache {
    /// Keeps the longest prefix shared with `prompt`, and returns its length. The prompt's last
    /// token is always left to read, because reading it gives the scores for the next.
    pub(super) fn rewind_for(&mut self, prompt: &[u32]) -> usize {
        let shared = self.shared_with(prompt);
        self.tokens
            .truncate(shared.min(prompt.len().saturating_sub(1)));
        self.tokens.len()
    }

    /// Copies the start of `prompt` from `other`, if that has more of it than this cache.
    pub(crate) fn copy_prefix(&mut self, other: &Self, prompt: &[u32]) -> Result<()> {
        let shared = other.shared_with(prompt);
        if shared <= self.shared_with(prompt) {
            return Ok(());
        }
        self.tokens.clear();
        self.layers
            .resize_with(other.layers.len(), LayerCache::default);
        for (own, other) in self.layers.iter_mut().zip(&other.layers) {
            if let (Some(keys), Some(values)) = (&other.keys, &other.values) {
                let start = |all: &Tensor| all.narrow(1, 0, shared)?.contiguous();
                own.write(0, &start(keys)?, &start(values)?)?;
            }
        }
        self.tokens.extend(&prompt[..shared]);
        Ok(())
    }

    fn shared_with(&self, prompt: &[u32]) -> usize {
        let pairs = self.tokens.iter().zip(prompt);
        pairs.take_while(|(old, new)| old == new).count()
    }
}

#[derive(Default)]
pub(super) struct LayerCache {
    keys: Option<Tensor>,
    values: Option<Tensor>,
}

impl LayerCache {
    /// Stores tensors of (heads, tokens, size) from position `start`, and returns all keys and
    /// values up to their end.
    pub(super) fn write(
        &mut self,
        start: usize,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<(Tensor, Tensor)> {
        Ok((
            write(&mut self.keys, start, keys)?,
            write(&mut self.values, start, values)?,
        ))
    }
}

fn write(store: &mut Option<Tensor>, start: usize, new: &Tensor) -> Result<Tensor> {
    let (heads, count, size) = new.dims3()?;
    let end = start + count;
    let room = match store {
        Some(room) if room.dim(1)? >= end => room,
        _ => {
            let shape = (heads, end.next_multiple_of(GROWTH), size);
            let larger = Tensor::zeros(shape, new.dtype(), new.device())?;
            if let Some(old) = store {
                larger.slice_set(old, 1, 0)?;
            }
            store.insert(larger)
        }
    };
    room.slice_set(new, 1, start)?;
    room.narrow(1, 0, end)
}
