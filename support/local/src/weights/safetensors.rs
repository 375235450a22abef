//! Tensors in a safetensors file, read when they are wanted.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

/// The limit that the safetensors format sets.
const MAX_HEADER: u64 = 100_000_000;

pub(crate) struct StoredTensor {
    pub(super) file: PathBuf,
    start: u64,
    pub(super) bytes: usize,
    pub(super) dtype: DType,
    pub(crate) shape: Vec<usize>,
}

#[derive(Deserialize)]
struct HeaderEntry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

impl StoredTensor {
    pub(crate) fn read(&self) -> candle_core::Result<Tensor> {
        let mut file = File::open(&self.file)?;
        let mut bytes = vec![0; self.bytes];
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes)?;
        Tensor::from_raw_buffer(&bytes, self.dtype, &self.shape, &Device::Cpu)
    }

    /// Only these rows of a matrix.
    pub(crate) fn rows(&self, rows: &[u32]) -> candle_core::Result<Tensor> {
        let &[height @ (1..), width @ (1..)] = &self.shape[..] else {
            candle_core::bail!("expected a matrix, not the shape {:?}", self.shape);
        };
        let mut file = File::open(&self.file)?;
        let size = self.bytes / height;
        let mut bytes = vec![0; size * rows.len()];
        for (&row, bytes) in rows.iter().zip(bytes.chunks_mut(size)) {
            if row as usize >= height {
                candle_core::bail!("the tokenizer gave the token {row}, which the weights lack");
            }
            file.seek(SeekFrom::Start(self.start + u64::from(row) * size as u64))?;
            file.read_exact(bytes)?;
        }
        Tensor::from_raw_buffer(&bytes, self.dtype, &[rows.len(), width], &Device::Cpu)
    }
}

pub(crate) type Parsed<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(crate) fn read_header(path: &Path) -> Parsed<BTreeMap<String, StoredTensor>> {
    let mut file = File::open(path)?;
    let file_size = file.metadata()?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER.min(file_size.saturating_sub(8)) {
        return Err(
            "it is not a safetensors file (if it is a Git LFS pointer, run `git lfs pull`)".into(),
        );
    }
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header)?;
    let entries: BTreeMap<String, serde_json::Value> = serde_json::from_slice(&header)?;
    let mut tensors = BTreeMap::new();
    for (name, entry) in entries
        .into_iter()
        .filter(|(name, _)| name != "__metadata__" && !name.ends_with("position_ids"))
    {
        let HeaderEntry {
            dtype,
            shape,
            data_offsets: (start, end),
        } = HeaderEntry::deserialize(entry)?;
        let dtype = match dtype.as_str() {
            "F32" => DType::F32,
            "F16" => DType::F16,
            "BF16" => DType::BF16,
            other => return Err(format!("{name} is {other}; only F32, F16 and BF16 work").into()),
        };
        let bytes = shape
            .iter()
            .try_fold(dtype.size_in_bytes(), |bytes, &side| {
                bytes.checked_mul(side)
            })
            .filter(|&bytes| end.checked_sub(start) == Some(bytes as u64))
            .filter(|_| end <= file_size - 8 - length)
            .ok_or_else(|| format!("it is cut short or damaged at {name}; fetch it again"))?;
        let file = path.to_owned();
        let start = 8 + length + start;
        tensors.insert(
            name,
            StoredTensor {
                file,
                start,
                bytes,
                dtype,
                shape,
            },
        );
    }
    Ok(tensors)
}
