//! The Llama network. It is written out here because candle's ready-made one cannot rewind its
//! cache to a prefix, nor be stopped part-way.

use candle_core::{
    Device, Module, Tensor,
    quantized::{QMatMul, QTensor},
};
use candle_nn::{RmsNorm, ops::softmax_last_dim, rotary_emb::rope_i};

use super::cache::{Cache, LayerCache};
use crate::{
    Stage,
    error::{Error, Result},
    progress::Monitor,
    weights::Gguf,
};

pub(super) struct Llama {
    /// The most tokens that the model was trained to attend to.
    pub(super) window: usize,
    embeddings: QMatMul,
    layers: Vec<Layer>,
    norm: RmsNorm,
    output: QMatMul,
    heads: Heads,
    frequencies: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Heads {
    query: usize,
    shared: usize,
    size: usize,
}

struct Layer {
    attention_norm: RmsNorm,
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    attention_output: QMatMul,
    feed_norm: RmsNorm,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
}

/// What all layers need to know about where a batch of tokens stands.
struct Positions {
    start: usize,
    cos: Tensor,
    sin: Tensor,
    /// Hides later tokens from earlier ones; a single token needs none.
    mask: Option<Tensor>,
}

impl Llama {
    pub(super) fn load(gguf: &mut Gguf, monitor: &Monitor) -> Result<Self> {
        let width = gguf.count("llama.embedding_length")?;
        let query = gguf.count("llama.attention.head_count")?;
        let heads = Heads {
            query,
            shared: gguf.count("llama.attention.head_count_kv").unwrap_or(query),
            size: gguf
                .count("llama.attention.key_length")
                .unwrap_or(width / query),
        };
        let window = gguf.count("llama.context_length")?;
        let layer_count = gguf.count("llama.block_count")?;
        let mut loader = Loader::new(gguf, monitor);
        let layers = (0..layer_count).map(|index| loader.layer(index, heads, width));
        let layers = layers.collect::<Result<_>>()?;
        let embeddings = loader.matrix("token_embd.weight")?;
        let llama = Self {
            window,
            layers,
            heads,
            frequencies: loader.frequencies(heads.size)?,
            norm: loader.norm("output_norm.weight")?,
            output: if loader.gguf.has("output.weight") {
                loader.matrix("output.weight")?
            } else {
                embeddings.clone()
            },
            embeddings,
        };
        monitor.report(Stage::Loading, loader.total, loader.total)?;
        Ok(llama)
    }

    /// Reads `tokens` after those in the cache, and returns the state at the last of them.
    /// If it fails or is cancelled, the cache holds what it held before.
    pub(super) fn read(
        &self,
        tokens: &[u32],
        cache: &mut Cache,
        monitor: &Monitor,
    ) -> Result<Tensor> {
        let positions = self.positions(cache.tokens.len(), tokens.len())?;
        let mut state = self
            .embeddings
            .embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        cache
            .layers
            .resize_with(self.layers.len(), LayerCache::default);
        for (layer, cache) in self.layers.iter().zip(&mut cache.layers) {
            monitor.check()?;
            state = (layer.attend(&state, self.heads, &positions, cache)? + state)?;
            state = (layer.feed_forward(&state)? + state)?;
        }
        cache.tokens.extend(tokens);
        Ok(state.narrow(0, tokens.len() - 1, 1)?)
    }

    /// Each token's score as the one to follow `state`.
    pub(super) fn logits(&self, state: &Tensor) -> Result<Tensor> {
        Ok(self
            .output
            .forward(&self.norm.forward(state)?)?
            .squeeze(0)?)
    }

    fn positions(&self, start: usize, count: usize) -> Result<Positions> {
        let cpu = &Device::Cpu;
        let end = start + count;
        let places = Tensor::arange(start as f32, end as f32, cpu)?.unsqueeze(1)?;
        let angles = places.broadcast_mul(&Tensor::new(self.frequencies.as_slice(), cpu)?)?;
        let mask = (count > 1).then(|| {
            let mut mask = vec![0f32; count * end];
            for (index, row) in mask.chunks_mut(end).enumerate() {
                row[start + index + 1..].fill(f32::NEG_INFINITY);
            }
            Tensor::from_vec(mask, (count, end), cpu)
        });
        Ok(Positions {
            start,
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask: mask.transpose()?,
        })
    }
}

impl Layer {
    fn attend(
        &self,
        state: &Tensor,
        heads: Heads,
        at: &Positions,
        cache: &mut LayerCache,
    ) -> candle_core::Result<Tensor> {
        let count = state.dim(0)?;
        let state = self.attention_norm.forward(state)?;
        let project = |matrix: &QMatMul, head_count: usize| {
            let flat = matrix.forward(&state)?;
            flat.reshape((1, count, head_count, heads.size))?
                .transpose(1, 2)?
                .contiguous()
        };
        let query = rope_i(&project(&self.query, heads.query)?, &at.cos, &at.sin)?;
        let key = rope_i(&project(&self.key, heads.shared)?, &at.cos, &at.sin)?;
        let value = project(&self.value, heads.shared)?;
        let (keys, values) = cache.write(at.start, &key.squeeze(0)?, &value.squeeze(0)?)?;

        // Query heads that share a key head are stacked as rows, which saves copying the cache.
        let rows = heads.query / heads.shared * count;
        let query =
            (query / (heads.size as f64).sqrt())?.reshape((heads.shared, rows, heads.size))?;
        let mut scores = query.matmul(&keys.t()?)?;
        if let Some(mask) = &at.mask {
            let by_head = scores.reshape((heads.query, count, ()))?;
            scores = by_head.broadcast_add(mask)?.reshape(scores.shape())?;
        }
        let mixed = softmax_last_dim(&scores)?.matmul(&values)?;
        let mixed = mixed
            .reshape((heads.query, count, heads.size))?
            .transpose(0, 1)?;
        self.attention_output.forward(&mixed.reshape((count, ()))?)
    }

    fn feed_forward(&self, state: &Tensor) -> candle_core::Result<Tensor> {
        let state = self.feed_norm.forward(state)?;
        let gated = (self.gate.forward(&state)?.silu()? * self.up.forward(&state)?)?;
        self.down.forward(&gated)
    }
}

struct Loader<'a> {
    gguf: &'a mut Gguf,
    monitor: &'a Monitor,
    done: u64,
    total: u64,
}

impl<'a> Loader<'a> {
    fn new(gguf: &'a mut Gguf, monitor: &'a Monitor) -> Self {
        let total = gguf.tensor_bytes();
        Self {
            gguf,
            monitor,
            done: 0,
            total,
        }
    }

    fn tensor(&mut self, name: &str) -> Result<QTensor> {
        self.monitor.report(Stage::Loading, self.done, self.total)?;
        let tensor = self.gguf.tensor(name)?;
        self.done += tensor.storage_size_in_bytes() as u64;
        Ok(tensor)
    }

    fn matrix(&mut self, name: &str) -> Result<QMatMul> {
        Ok(QMatMul::from_qtensor(self.tensor(name)?)?)
    }

    fn norm(&mut self, name: &str) -> Result<RmsNorm> {
        let epsilon = self.gguf.number("llama.attention.layer_norm_rms_epsilon");
        let weight = self.tensor(name)?.dequantize(&Device::Cpu)?;
        Ok(RmsNorm::new(weight, epsilon.unwrap_or(1e-5).into()))
    }

    fn layer(&mut self, index: usize, heads: Heads, width: usize) -> Result<Layer> {
        let name = |part: &str| format!("blk.{index}.{part}.weight");
        let mut projection = |part: &str, head_count: usize| {
            let tensor = self.tensor(&name(part))?;
            let expected = [head_count.saturating_mul(heads.size), width];
            if tensor.shape().dims() != expected {
                let name = name(part);
                let shape = tensor.shape();
                return Err(Error::reading(&self.gguf.path)(format!(
                    "{name} has the shape {shape:?}, but the model's settings ask for {expected:?}"
                )));
            }
            Ok(QMatMul::from_qtensor(tensor)?)
        };
        Ok(Layer {
            query: projection("attn_q", heads.query)?,
            key: projection("attn_k", heads.shared)?,
            value: projection("attn_v", heads.shared)?,
            attention_norm: self.norm(&name("attn_norm"))?,
            attention_output: self.matrix(&name("attn_output"))?,
            feed_norm: self.norm(&name("ffn_norm"))?,
            gate: self.matrix(&name("ffn_gate"))?,
            up: self.matrix(&name("ffn_up"))?,
            down: self.matrix(&name("ffn_down"))?,
        })
    }

    /// How fast each pair of a head's values turns with the position.
    fn frequencies(&mut self, head_size: usize) -> Result<Vec<f32>> {
        let base = self.gguf.number("llama.rope.freq_base").unwrap_or(10_000.0);
        let divisors = if self.gguf.has(Gguf::ROPE_DIVISORS) {
            self.tensor(Gguf::ROPE_DIVISORS)?
                .dequantize(&Device::Cpu)?
                .to_vec1()?
        } else {
            vec![1f32; head_size / 2]
        };
        let frequency =
            |(pair, divisor)| base.powf(-2.0 * pair as f32 / head_size as f32) / divisor;
        Ok(divisors.into_iter().enumerate().map(frequency).collect())
    }
}
