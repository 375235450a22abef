//! What a sentence-transformer's small files say.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    weights::read_json,
};

/// A plain BERT checkpoint has none of these, and is pooled by the mean.
pub(crate) const OPTIONAL_FILES: [&str; 3] = [
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
];
/// Attention costs the square of this, and passages are shorter.
const MAX_TOKENS: usize = 512;

#[derive(Deserialize)]
struct Architecture {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    layer_norm_eps: Option<f64>,
    pad_token_id: Option<u32>,
}

pub(crate) struct Settings {
    pub(super) layers: usize,
    pub(super) heads: usize,
    pub(super) epsilon: f64,
    /// RoBERTa numbers positions from after its padding token.
    pub(super) first_position: usize,
    pub(super) max_tokens: usize,
    pub(super) pools_first_token: bool,
    pub(super) lowers_case: bool,
}

impl Settings {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let config: Value = read_json(&path)?;
        let [modules, pooling, sentence] = OPTIONAL_FILES.map(|name| match folder.join(name) {
            path if path.exists() => read_json(&path),
            _ => Ok(Value::Null),
        });
        let modules = modules?;
        let pooling = pooling?;
        let sentence = sentence?;
        if let Some(what) = unsupported(&config, &modules, &pooling) {
            return Err(Error::Unusable(format!(
                "the embedding model in {} has {what}; only BERT and RoBERTa sentence-transformers \
                 with mean or first-token pooling run here, and others need an embeddings service",
                folder.display()
            )));
        }
        let shape = Architecture::deserialize(&config).map_err(Error::reading(&path))?;
        let first_position = if config["model_type"] == "bert" {
            0
        } else {
            shape.pad_token_id.unwrap_or(1) as usize + 1
        };
        let positions = shape.max_position_embeddings.saturating_sub(first_position);
        let trained = sentence["max_seq_length"].as_u64().unwrap_or(u64::MAX);
        Ok(Self {
            layers: shape.num_hidden_layers,
            heads: shape.num_attention_heads.max(1),
            epsilon: shape.layer_norm_eps.unwrap_or(1e-12),
            first_position,
            max_tokens: positions.min(trained.min(MAX_TOKENS as u64) as usize),
            pools_first_token: pooling["pooling_mode_cls_token"] == true,
            lowers_case: sentence["do_lower_case"] == true,
        })
    }
}

fn unsupported(config: &Value, modules: &Value, pooling: &Value) -> Option<String> {
    let known = [
        ("model_type", &["bert", "roberta", "xlm-roberta"][..]),
        ("hidden_act", &["gelu"]),
        ("position_embedding_type", &["absolute"]),
    ];
    let odd_setting = known.into_iter().find_map(|(key, known)| {
        let value = config[key].as_str().filter(|v| !known.contains(v))?;
        Some(format!("the {key} `{value}`"))
    });
    let odd_module = modules.as_array().into_iter().flatten().find_map(|module| {
        let kind = module["type"].as_str()?.rsplit('.').next()?;
        let is_known = ["Transformer", "Pooling", "Normalize"].contains(&kind);
        (!is_known).then(|| format!("a {kind} module"))
    });
    let odd_pooling = pooling
        .as_object()
        .into_iter()
        .flatten()
        .find_map(|(key, on)| {
            let mode = key.strip_prefix("pooling_mode_").filter(|_| on == true)?;
            (!["cls_token", "mean_tokens"].contains(&mode)).then(|| format!("`{mode}` pooling"))
        });
    odd_setting.or(odd_module).or(odd_pooling)
}
