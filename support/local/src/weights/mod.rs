//! From a source to one quantised GGUF file, the only form that the engine loads.

mod cache_entry;
mod checkpoint;
mod config;
mod gguf;
mod quantise;
pub(crate) mod safetensors;

use std::{
    fs,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use sha2::{Digest, Sha256};

use crate::{
    Source,
    error::{Error, Result},
    hub::{Hub, ModelKind, Repo},
    progress::Monitor,
    source::Location,
};
use cache_entry::CacheEntry;
pub(crate) use cache_entry::lock;
use checkpoint::Checkpoint;
pub(crate) use checkpoint::shard_names;
pub(crate) use config::Config;
pub(crate) use gguf::Gguf;
use quantise::{Unquantised, quantise};

/// Opens the source's quantised weights, downloading and quantising them first if need be.
pub(crate) fn open(source: &Source, cache: &Path, hub: &Hub, monitor: &Monitor) -> Result<Gguf> {
    let cache = hub.cache(cache);
    match &source.0 {
        Location::Hub(name) => from_hub(&Repo::parse(name)?, &cache, hub, monitor),
        Location::Path(path) => from_path(path, &cache, monitor),
    }
}

fn from_hub(repo: &Repo, cache: &Path, hub: &Hub, monitor: &Monitor) -> Result<Gguf> {
    CacheEntry::new(cache.join(repo.folder_name()), "model").open_or_fill(
        monitor,
        |scratch, target| {
            let existing = hub.snapshot(repo).map(|folder| Checkpoint::open(&folder));
            let mut checkpoint = match existing {
                Some(Ok(checkpoint)) => checkpoint,
                _ => Checkpoint::open(&hub.download(repo, ModelKind::Chat, scratch, monitor)?)?,
            };
            quantise(&mut checkpoint, target, monitor)
        },
    )
}

fn from_path(path: &Path, cache: &Path, monitor: &Monitor) -> Result<Gguf> {
    let path = std::path::absolute(path).map_err(Error::reading(path))?;
    if !path.exists() {
        return Err(Error::NotFound(format!(
            "there is no model at {}; give a .gguf file, or a folder with config.json, \
             tokenizer.json and .safetensors weights",
            path.display()
        )));
    }
    let (mut weights, files): (Box<dyn Unquantised>, _) = if path.is_dir() {
        let checkpoint = Checkpoint::open(&path)?;
        let files = checkpoint.files();
        (Box::new(checkpoint), files)
    } else {
        let gguf = Gguf::open(&path)?;
        if gguf.is_quantised() {
            return Ok(gguf);
        }
        let tokenizer = path.with_file_name("tokenizer.json");
        (Box::new(gguf), vec![path.clone(), tokenizer])
    };
    let folder = format!("path--{}", short_hash(path.as_os_str().as_encoded_bytes()));
    CacheEntry::new(cache.join(folder), &fingerprint(&files)).open_or_fill(monitor, |_, target| {
        quantise(&mut *weights, target, monitor)
    })
}

/// Changes when any of the files does, without reading gigabytes at each start.
pub(crate) fn fingerprint(files: &[PathBuf]) -> String {
    let stamp = |path| {
        let metadata = fs::metadata(path).ok()?;
        let age = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some((metadata.len(), age.as_nanos()))
    };
    let stamps: Vec<_> = files.iter().map(stamp).collect();
    short_hash(format!("{stamps:?}").as_bytes())
}

fn short_hash(bytes: &[u8]) -> String {
    format!("{:.16x}", Sha256::digest(bytes))
}

pub(crate) fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = tenon_text::read_up_to(path, crate::MAX_JSON_BYTES).map_err(Error::reading(path))?;
    serde_json::from_str(&text).map_err(Error::reading(path))
}
