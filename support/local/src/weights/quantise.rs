//! Writing a quantised copy of a model.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use candle_core::{
    Device, Tensor,
    quantized::{
        GgmlDType, QStorage, QTensor,
        gguf_file::{self, Value},
    },
};
use rayon::prelude::*;
use tenon_kit::files::{Draft, Readers};

use crate::{
    Stage,
    engine::check_tokenizer,
    error::{Error, Result},
    progress::Monitor,
};

/// Rows are quantised in batches this small so that cancelling is prompt.
const BATCH_ROWS: usize = 64;

/// Full-precision weights, under their GGUF names and in GGUF's layout.
pub(super) trait Unquantised {
    fn metadata(&self) -> Result<Vec<(String, Value)>>;
    /// Each tensor's name and number of values.
    fn sizes(&self) -> Vec<(String, usize)>;
    fn values(&mut self, name: &str) -> Result<Tensor>;
}

/// Writes a quantised copy to `target`, atomically.
pub(super) fn quantise(
    source: &mut dyn Unquantised,
    target: &Path,
    monitor: &Monitor,
) -> Result<()> {
    let metadata = source.metadata()?;
    // Better to learn of an unusable tokenizer now than after minutes of work.
    for (key, value) in &metadata {
        if let (super::Gguf::TOKENIZER_JSON, Value::String(json)) = (key.as_str(), value) {
            check_tokenizer(json)?;
        }
    }
    let sizes = source.sizes();
    let total = sizes.iter().map(|(_, size)| *size as u64).sum();
    let mut done = 0;
    let mut tensors = Vec::new();
    for (name, size) in &sizes {
        monitor.report(Stage::Quantising, done, total)?;
        tensors.push((
            name.as_str(),
            quantise_tensor(name, &source.values(name)?, monitor)?,
        ));
        done += *size as u64;
    }
    let metadata: Vec<_> = metadata
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .collect();
    let tensors: Vec<_> = tensors
        .iter()
        .map(|(name, tensor)| (*name, tensor))
        .collect();
    let write = || {
        let mut draft = Draft::new(target, Readers::Unchanged)?;
        let mut file = BufWriter::new(draft.file());
        gguf_file::write(&mut file, &metadata, &tensors).map_err(io::Error::other)?;
        file.flush()?;
        drop(file);
        draft.commit()
    };
    write().map_err(Error::writing(target))?;
    monitor.report(Stage::Quantising, total, total)
}

fn quantise_tensor(name: &str, tensor: &Tensor, monitor: &Monitor) -> Result<QTensor> {
    let &[rows, columns] = tensor.dims() else {
        return Ok(QTensor::quantize(tensor, GgmlDType::F32)?);
    };
    // Errors in the vocabulary's matrix go straight into the choice of token, so it keeps 6 bits.
    let wanted = match name {
        "token_embd.weight" | "output.weight" => GgmlDType::Q6K,
        _ => GgmlDType::Q4K,
    };
    let dtype = [wanted, GgmlDType::Q8_0]
        .into_iter()
        .find(|dtype| columns % dtype.block_size() == 0)
        .unwrap_or(GgmlDType::F32);
    let batches: Vec<Vec<u8>> = (0..rows)
        .into_par_iter()
        .step_by(BATCH_ROWS)
        .map(|start| {
            monitor.check()?;
            let batch = tensor.narrow(0, start, BATCH_ROWS.min(rows - start))?;
            // `quantize` reads a tensor's whole storage, so a view will not do.
            let batch = QTensor::quantize(&batch.force_contiguous()?, dtype)?;
            Ok(batch.data()?.into_owned())
        })
        .collect::<Result<_>>()?;
    let storage = QStorage::from_data(batches.concat().into(), &Device::Cpu, dtype)?;
    Ok(QTensor::new(storage, (rows, columns))?)
}
