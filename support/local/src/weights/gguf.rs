//! Reading a GGUF file.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use candle_core::{
    Device, Tensor,
    quantized::{
        QTensor,
        gguf_file::{Content, TensorInfo, Value},
    },
};

use super::{Unquantised, config::unsupported};
use crate::error::{Error, Result};

/// An open GGUF file that is whole and of an architecture that the engine runs.
pub(crate) struct Gguf {
    pub(crate) path: PathBuf,
    pub(crate) content: Content,
    file: BufReader<File>,
}

impl Gguf {
    /// The metadata key for a whole `tokenizer.json`.
    pub(crate) const TOKENIZER_JSON: &str = "tokenizer.huggingface.json";
    /// The tensor that scales the rotary frequencies, if a model has one.
    pub(crate) const ROPE_DIVISORS: &str = "rope_freqs.weight";

    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::reading(path))?;
        let size = file.metadata().map_err(Error::reading(path))?.len();
        let mut file = BufReader::new(file);
        let content = Content::read(&mut file)
            .map_err(|cause| format!("it is not a GGUF file that Tenon can load: {cause}"))
            .map_err(Error::reading(path))?;
        let gguf = Self {
            path: path.to_owned(),
            content,
            file,
        };
        if let Some(feature) = gguf.unsupported_feature() {
            return Err(unsupported(&path.display().to_string(), &feature));
        }
        let room = size.saturating_sub(gguf.content.tensor_data_offset);
        let fits = |info: &TensorInfo| bytes(info).saturating_add(info.offset) <= room;
        if !gguf.content.tensor_infos.values().all(fits) {
            return Err(Error::reading(path)("it is cut short; fetch it again"));
        }
        Ok(gguf)
    }

    fn unsupported_feature(&self) -> Option<String> {
        let architecture = self.text("general.architecture").unwrap_or("unnamed");
        let scaling = self.text("llama.rope.scaling.type").unwrap_or("none");
        if architecture != "llama" {
            Some(format!("the `{architecture}` architecture"))
        } else if self.count("llama.expert_count").is_ok() {
            Some("a mixture of experts".to_owned())
        } else if self.count("split.count").is_ok_and(|parts| parts > 1) {
            Some("its weights split over several files".to_owned())
        } else if self
            .content
            .tensor_infos
            .keys()
            .any(|name| name.ends_with(".bias"))
        {
            Some("bias weights".to_owned())
        } else {
            (scaling != "none").then(|| format!("`{scaling}` rope scaling"))
        }
    }

    pub(super) fn is_quantised(&self) -> bool {
        let mut tensors = self.content.tensor_infos.values();
        tensors.any(|info| info.ggml_dtype.block_size() > 1)
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        Some(self.content.metadata.get(key)?.to_string().ok()?)
    }

    pub(crate) fn number(&self, key: &str) -> Option<f32> {
        self.content.metadata.get(key)?.to_f32().ok()
    }

    /// A whole number above zero.
    pub(crate) fn count(&self, key: &str) -> Result<usize> {
        let value = self.content.metadata.get(key);
        value
            .and_then(|value| value.to_u64().ok()?.try_into().ok())
            .filter(|&count| count > 0)
            .ok_or_else(|| Error::reading(&self.path)(format!("it has no valid {key}")))
    }

    pub(crate) fn has(&self, tensor: &str) -> bool {
        self.content.tensor_infos.contains_key(tensor)
    }

    pub(crate) fn tensor_bytes(&self) -> u64 {
        self.content.tensor_infos.values().map(bytes).sum()
    }

    pub(crate) fn tensor(&mut self, name: &str) -> Result<QTensor> {
        self.content
            .tensor(&mut self.file, name, &Device::Cpu)
            .map_err(Error::reading(&self.path))
    }
}

fn bytes(info: &TensorInfo) -> u64 {
    let sides = info.shape.dims().iter();
    let values = sides.fold(1u64, |values, &side| values.saturating_mul(side as u64));
    let blocks = values / info.ggml_dtype.block_size() as u64;
    blocks.saturating_mul(info.ggml_dtype.type_size() as u64)
}

impl Unquantised for Gguf {
    fn metadata(&self) -> Result<Vec<(String, Value)>> {
        let mut metadata = self.content.metadata.clone();
        // The copy is written with the default alignment, and far from any tokenizer.json.
        metadata.remove("general.alignment");
        let tokenizer = crate::engine::read_tokenizer(self)?.to_string(false)?;
        metadata.insert(Self::TOKENIZER_JSON.to_owned(), Value::String(tokenizer));
        Ok(metadata.into_iter().collect())
    }

    fn sizes(&self) -> Vec<(String, usize)> {
        let tensors = self.content.tensor_infos.iter();
        tensors
            .map(|(name, info)| (name.clone(), info.shape.elem_count()))
            .collect()
    }

    fn values(&mut self, name: &str) -> Result<Tensor> {
        Ok(self.tensor(name)?.dequantize(&Device::Cpu)?)
    }
}
