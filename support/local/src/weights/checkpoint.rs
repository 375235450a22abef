//! Reading a model folder in Hugging Face's layout as GGUF tensors.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use candle_core::{Device, Tensor, quantized::gguf_file::Value};
use serde::Deserialize;

use super::{
    Config, Gguf, Unquantised, read_json,
    safetensors::{Parsed, StoredTensor, read_header},
};
use crate::error::{Error, Result};

const INDEX: &str = "model.safetensors.index.json";

/// Each layer's weights: the name in GGUF, and the name in safetensors.
const LAYER: [(&str, &str); 9] = [
    ("attn_norm", "input_layernorm"),
    ("attn_q", "self_attn.q_proj"),
    ("attn_k", "self_attn.k_proj"),
    ("attn_v", "self_attn.v_proj"),
    ("attn_output", "self_attn.o_proj"),
    ("ffn_norm", "post_attention_layernorm"),
    ("ffn_gate", "mlp.gate_proj"),
    ("ffn_up", "mlp.up_proj"),
    ("ffn_down", "mlp.down_proj"),
];

/// A model folder in Hugging Face's layout. Tensors are read one at a time, not mapped, so that
/// memory stays small and a file that changes meanwhile is an error, not a crash.
pub(super) struct Checkpoint {
    folder: PathBuf,
    config: Config,
    shards: Vec<PathBuf>,
    /// By GGUF name.
    tensors: BTreeMap<String, StoredTensor>,
}

impl Checkpoint {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let needed = |name: &str| {
            let path = folder.join(name);
            if path.is_file() {
                return Ok(path);
            }
            Err(Error::Unusable(format!(
                "{} has no {name}; a model folder holds config.json, tokenizer.json and \
                 model.safetensors or its shards (for a .gguf file, give the file's own path)",
                folder.display()
            )))
        };
        let config = Config::read(&needed("config.json")?, &folder.display().to_string())?;
        needed("tokenizer.json")?;
        let names = match needed(INDEX) {
            Ok(index) => shard_names(&index)?,
            Err(_) => vec!["model.safetensors".to_owned()],
        };
        let shards: Vec<_> = names
            .iter()
            .map(|name| needed(name))
            .collect::<Result<_>>()?;
        let mut stored = BTreeMap::new();
        for shard in &shards {
            stored.append(&mut read_header(shard).map_err(Error::reading(shard))?);
        }
        let tensors = rename(stored, config.num_hidden_layers).map_err(Error::reading(folder))?;
        Ok(Self {
            folder: folder.to_owned(),
            config,
            shards,
            tensors,
        })
    }

    /// Every file that the quantised copy depends on.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let small = ["config.json", "tokenizer.json"].map(|name| self.folder.join(name));
        self.shards.iter().cloned().chain(small).collect()
    }
}

impl Unquantised for Checkpoint {
    fn metadata(&self) -> Result<Vec<(String, Value)>> {
        let path = self.folder.join("tokenizer.json");
        let tokenizer =
            tenon_text::read_up_to(&path, crate::MAX_JSON_BYTES).map_err(Error::reading(&path))?;
        let mut metadata = self.config.metadata();
        metadata.push((Gguf::TOKENIZER_JSON.to_owned(), Value::String(tokenizer)));
        Ok(metadata)
    }

    fn sizes(&self) -> Vec<(String, usize)> {
        let size = |stored: &StoredTensor| stored.bytes / stored.dtype.size_in_bytes();
        let stored = self.tensors.iter();
        let rope = self.config.rope_divisors();
        stored
            .map(|(name, stored)| (name.clone(), size(stored)))
            .chain(rope.map(|divisors| (Gguf::ROPE_DIVISORS.to_owned(), divisors.len())))
            .collect()
    }

    fn values(&mut self, name: &str) -> Result<Tensor> {
        let Some(stored) = self.tensors.get(name) else {
            let divisors = self.config.rope_divisors().unwrap_or_default();
            return Ok(Tensor::new(divisors, &Device::Cpu)?);
        };
        let read = || -> candle_core::Result<Tensor> {
            let tensor = stored.read()?;
            match name.rsplit('.').nth(1) {
                Some("attn_q") => interleave(&tensor, self.config.num_attention_heads as usize),
                Some("attn_k") => interleave(&tensor, self.config.kv_heads() as usize),
                _ => Ok(tensor),
            }
        };
        read().map_err(Error::reading(&stored.file))
    }
}

/// Hugging Face rotates the two halves of a head against each other; GGUF rotates neighbours.
fn interleave(weight: &Tensor, heads: usize) -> candle_core::Result<Tensor> {
    let (rows, columns) = weight.dims2()?;
    weight
        .reshape((heads, 2, rows / heads / 2, columns))?
        .transpose(1, 2)?
        .reshape((rows, columns))
}

/// The files that an index of shards names.
pub(crate) fn shard_names(index: &Path) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let names: BTreeSet<_> = read_json::<Index>(index)?
        .weight_map
        .into_values()
        .collect();
    // The names become paths in the cache and parts of URLs.
    let is_plain = |name: &str| name.ends_with(".safetensors") && crate::hub::is_plain_name(name);
    match names.iter().find(|name| !is_plain(name)) {
        Some(name) => Err(Error::reading(index)(format!(
            "{name:?} is not the name of a .safetensors file beside it"
        ))),
        None => Ok(names.into_iter().collect()),
    }
}

fn rename(
    mut stored: BTreeMap<String, StoredTensor>,
    layers: u32,
) -> Parsed<BTreeMap<String, StoredTensor>> {
    let mut tensors = BTreeMap::new();
    // Without an output matrix of its own, a model uses its embeddings for that.
    tensors.extend(
        stored
            .remove("lm_head.weight")
            .map(|head| ("output.weight".to_owned(), head)),
    );
    let outer = [("token_embd", "embed_tokens"), ("output_norm", "norm")]
        .map(|(ours, theirs)| (ours.to_owned(), theirs.to_owned()));
    let inner = (0..layers).flat_map(|layer| {
        LAYER.map(|(ours, theirs)| {
            (
                format!("blk.{layer}.{ours}"),
                format!("layers.{layer}.{theirs}"),
            )
        })
    });
    for (ours, theirs) in outer.into_iter().chain(inner) {
        let theirs = format!("model.{theirs}.weight");
        let tensor = stored
            .remove(&theirs)
            .ok_or_else(|| format!("its weights lack {theirs}"))?;
        tensors.insert(format!("{ours}.weight"), tensor);
    }
    Ok(tensors)
}
