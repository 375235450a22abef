//! The arithmetic of a BERT encoder.

use std::{collections::BTreeMap, path::Path};

use candle_core::{DType, Module, Tensor};
use candle_nn::{LayerNorm, Linear, ops::softmax_last_dim};
use rayon::prelude::*;

use super::{Settings, WEIGHTS, tokens::EncoderTokenizer};
use crate::{
    error::{Error, Result},
    progress::Monitor,
    weights::safetensors::{StoredTensor, read_header},
};

pub(super) struct Encoder {
    settings: Settings,
    tokens: EncoderTokenizer,
    /// The word embeddings. They are most of a multilingual model and a text needs only a few rows,
    /// so they stay on disk.
    words: StoredTensor,
    /// With the embedding of the first token type added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: LayerNorm,
    up: Linear,
    down: Linear,
    down_norm: LayerNorm,
}

struct Weights<'a> {
    path: &'a Path,
    stored: BTreeMap<String, StoredTensor>,
    epsilon: f64,
}

impl Weights<'_> {
    fn take(&mut self, name: &str) -> Result<StoredTensor> {
        let mut prefixes = ["", "bert.", "roberta."].into_iter();
        let stored = prefixes.find_map(|prefix| self.stored.remove(&format!("{prefix}{name}")));
        stored.ok_or_else(|| Error::reading(self.path)(format!("it has no tensor `{name}`")))
    }

    fn tensor(&mut self, name: &str) -> Result<Tensor> {
        Ok(self.take(name)?.read()?.to_dtype(DType::F32)?)
    }

    fn pair(&mut self, name: &str) -> Result<(Tensor, Tensor)> {
        let weight = self.tensor(&format!("{name}.weight"))?;
        Ok((weight, self.tensor(&format!("{name}.bias"))?))
    }

    fn linear(&mut self, name: &str) -> Result<Linear> {
        let (weight, bias) = self.pair(name)?;
        Ok(Linear::new(weight, Some(bias)))
    }

    fn norm(&mut self, name: &str) -> Result<LayerNorm> {
        let (weight, bias) = self.pair(&format!("{name}.LayerNorm"))?;
        Ok(LayerNorm::new(weight, bias, self.epsilon))
    }

    fn layer(&mut self, number: usize) -> Result<Layer> {
        let at = |name: &str| format!("encoder.layer.{number}.{name}");
        Ok(Layer {
            query: self.linear(&at("attention.self.query"))?,
            key: self.linear(&at("attention.self.key"))?,
            value: self.linear(&at("attention.self.value"))?,
            attended: self.linear(&at("attention.output.dense"))?,
            attended_norm: self.norm(&at("attention.output"))?,
            up: self.linear(&at("intermediate.dense"))?,
            down: self.linear(&at("output.dense"))?,
            down_norm: self.norm(&at("output"))?,
        })
    }
}

impl Encoder {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let settings = Settings::read(folder)?;
        let path = folder.join(WEIGHTS);
        let mut weights = Weights {
            stored: read_header(&path).map_err(Error::reading(&path))?,
            path: &path,
            epsilon: settings.epsilon,
        };
        let (tokens, layers) = rayon::join(
            || EncoderTokenizer::load(&folder.join("tokenizer.json")),
            || {
                (0..settings.layers)
                    .map(|at| weights.layer(at))
                    .collect::<Result<_>>()
            },
        );
        let positions = weights.tensor("embeddings.position_embeddings.weight")?;
        let types = weights.tensor("embeddings.token_type_embeddings.weight")?;
        Ok(Self {
            tokens: tokens?,
            words: weights.take("embeddings.word_embeddings.weight")?,
            positions: positions.broadcast_add(&types.get(0)?)?,
            norm: weights.norm("embeddings")?,
            layers: layers?,
            settings,
        })
    }

    /// Each text runs alone, so none is padded, and its vector does not depend on its neighbours.
    pub(super) fn embed(&self, texts: &[String], monitor: &Monitor) -> Result<Vec<Vec<f32>>> {
        let each = |text: &String| monitor.check().and_then(|()| self.vector(text));
        texts.par_iter().map(each).collect()
    }

    fn vector(&self, text: &str) -> Result<Vec<f32>> {
        let settings = &self.settings;
        let lowered = settings.lowers_case.then(|| text.to_lowercase());
        let ids = self
            .tokens
            .encode(lowered.as_deref().unwrap_or(text), settings.max_tokens)?;
        let words = self.words.rows(&ids)?.to_dtype(DType::F32)?;
        let positions = self
            .positions
            .narrow(0, settings.first_position, ids.len())?;
        let mut states = self.norm.forward(&(words + positions)?)?;
        for (number, layer) in self.layers.iter().enumerate() {
            // A model that pools by the first token needs only that row of the last layer.
            let only_first = settings.pools_first_token && number + 1 == self.layers.len();
            let wanted = if only_first { 1 } else { ids.len() };
            states = layer.forward(&states, wanted, settings.heads)?;
        }
        let pooled = states.mean(0)?;
        let length = pooled.sqr()?.sum_all()?.sqrt()?;
        Ok(pooled.broadcast_div(&length)?.to_vec1()?)
    }
}

impl Layer {
    /// The new states of the first `wanted` tokens.
    fn forward(&self, all: &Tensor, wanted: usize, heads: usize) -> candle_core::Result<Tensor> {
        let states = all.narrow(0, 0, wanted)?;
        let width = all.dim(1)?;
        let by_head = |linear: &Linear, of: &Tensor| {
            let shape = (of.dim(0)?, heads, width / heads);
            let split = linear.forward(of)?.reshape(shape)?;
            split.transpose(0, 1)?.contiguous()
        };
        let query = (by_head(&self.query, &states)? / ((width / heads) as f64).sqrt())?;
        let weights = softmax_last_dim(&query.matmul(&by_head(&self.key, all)?.t()?)?)?;
        let attended = weights.matmul(&by_head(&self.value, all)?)?;
        let attended = attended.transpose(0, 1)?.reshape((wanted, width))?;
        let states = self
            .attended_norm
            .forward(&(self.attended.forward(&attended)? + states)?)?;
        let fed = self.down.forward(&self.up.forward(&states)?.gelu_erf()?)?;
        self.down_norm.forward(&(fed + states)?)
    }
}
