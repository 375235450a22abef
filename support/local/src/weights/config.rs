//! The settings of a Llama model, and which of them the engine supports.

use std::{f32::consts::TAU, path::Path};

use candle_core::quantized::gguf_file::Value;
use serde::Deserialize;

use super::read_json;
use crate::error::{Error, Result};

/// A Llama model's `config.json`.
#[derive(Deserialize)]
pub(crate) struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    pub(super) num_hidden_layers: u32,
    pub(super) num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Where newer files keep both of the above.
    rope_parameters: Option<Rope>,
    hidden_act: Option<String>,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    quantization_config: Option<serde_json::Value>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Rope {
    fn kind(&self) -> &str {
        let kind = self.rope_type.as_deref().or(self.r#type.as_deref());
        kind.unwrap_or("default")
    }
}

impl Config {
    /// Reads the file, and refuses a model that the engine would run wrongly.
    pub(crate) fn read(path: &Path, model: &str) -> Result<Self> {
        let json: serde_json::Value = read_json(path)?;
        let architecture = json["model_type"].as_str().unwrap_or("unnamed");
        if architecture != "llama" {
            return Err(unsupported(
                model,
                &format!("the `{architecture}` architecture"),
            ));
        }
        let config = Self::deserialize(json).map_err(Error::reading(path))?;
        match config.unsupported_feature() {
            Some(feature) => Err(unsupported(model, &feature)),
            None => Ok(config),
        }
    }

    fn unsupported_feature(&self) -> Option<String> {
        let activation = self.hidden_act.as_deref().unwrap_or("silu");
        let rope = self.rope().map_or("default", Rope::kind);
        if self.attention_bias || self.mlp_bias {
            Some("bias weights".to_owned())
        } else if self.quantization_config.is_some() {
            Some("quantised safetensors".to_owned())
        } else if self.num_attention_heads == 0 || self.kv_heads() == 0 {
            Some("no attention heads".to_owned())
        } else if activation != "silu" {
            Some(format!("the `{activation}` activation"))
        } else if !matches!(rope, "default" | "llama3") {
            Some(format!("`{rope}` rope scaling"))
        } else {
            None
        }
    }

    pub(super) fn kv_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    fn head_size(&self) -> u32 {
        self.head_dim
            .unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    fn rope(&self) -> Option<&Rope> {
        self.rope_parameters.as_ref().or(self.rope_scaling.as_ref())
    }

    fn rope_base(&self) -> f32 {
        let nested = self.rope().and_then(|rope| rope.rope_theta);
        nested.or(self.rope_theta).unwrap_or(10_000.0)
    }

    /// Llama 3's long-context scaling as GGUF stores it: what to divide each frequency by.
    pub(super) fn rope_divisors(&self) -> Option<Vec<f32>> {
        let rope = self.rope().filter(|rope| rope.kind() == "llama3")?;
        let size = self.head_size();
        let divisor = |index: u32| {
            let wavelength = TAU * self.rope_base().powf(2.0 * index as f32 / size as f32);
            let turns = rope.original_max_position_embeddings / wavelength;
            let span = rope.high_freq_factor - rope.low_freq_factor;
            let kept = ((turns - rope.low_freq_factor) / span).clamp(0.0, 1.0);
            1.0 / ((1.0 - kept) / rope.factor + kept)
        };
        Some((0..size / 2).map(divisor).collect())
    }

    pub(super) fn metadata(&self) -> Vec<(String, Value)> {
        [
            ("general.architecture", Value::String("llama".to_owned())),
            (
                "llama.context_length",
                Value::U32(self.max_position_embeddings),
            ),
            ("llama.embedding_length", Value::U32(self.hidden_size)),
            (
                "llama.feed_forward_length",
                Value::U32(self.intermediate_size),
            ),
            ("llama.block_count", Value::U32(self.num_hidden_layers)),
            (
                "llama.attention.head_count",
                Value::U32(self.num_attention_heads),
            ),
            ("llama.attention.head_count_kv", Value::U32(self.kv_heads())),
            ("llama.attention.key_length", Value::U32(self.head_size())),
            (
                "llama.attention.layer_norm_rms_epsilon",
                Value::F32(self.rms_norm_eps),
            ),
            ("llama.rope.freq_base", Value::F32(self.rope_base())),
        ]
        .map(|(key, value)| (key.to_owned(), value))
        .into()
    }
}

pub(super) fn unsupported(model: &str, feature: &str) -> Error {
    Error::Unusable(format!(
        "{model} has {feature}, and Tenon runs only plain `llama` models in process; \
         serve it with Ollama or llama.cpp and use api = \"chat-completions\""
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn llama_3_scaling_slows_only_the_long_wavelengths() {
        let config = Config::deserialize(json!({
            "hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16,
            "num_attention_heads": 32, "max_position_embeddings": 131072, "rms_norm_eps": 1e-5,
            "rope_theta": 500000.0,
            "rope_scaling": {
                "rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0,
                "high_freq_factor": 4.0, "original_max_position_embeddings": 8192,
            },
        }));
        let divisors = config.unwrap().rope_divisors().unwrap();
        assert_eq!(divisors[..15], [1.0; 15]);
        assert!(divisors[14..=18].is_sorted_by(|a, b| a < b));
        assert_eq!(divisors[18..], [32.0; 14]);
    }
}
