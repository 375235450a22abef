//! Downloads that resume, and are checked before they are used.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    ModelKind, Repo,
    checksum::Checksum,
    client::{Client, RemoteFile, network_error},
};
use crate::{
    Stage,
    embed::{self, Settings},
    engine::check_tokenizer,
    error::{Error, Result},
    progress::Monitor,
    weights::{Config, shard_names},
};

/// A file is given up after this many attempts in a row that got no further.
const MAX_STALLED_ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(250);

type Report<'a> = &'a dyn Fn(u64) -> Result<()>;

/// Fetches all that a model needs from one commit, into a folder named after that commit.
pub(super) async fn model(
    client: &Client,
    repo: &Repo,
    kind: ModelKind,
    scratch: &Path,
    monitor: &Monitor,
) -> Result<PathBuf> {
    let config = client
        .describe(&repo.name, &repo.revision, "config.json")
        .await?;
    let describe = async |name: &str| client.describe(&repo.name, &config.commit, name).await;
    let folder = scratch.join(&config.commit);
    if !folder.exists() {
        // Whatever is there belongs to an earlier commit.
        let _ = fs::remove_dir_all(scratch);
        fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
    }

    // The small files come first, so that a model that cannot run costs no gigabytes.
    let quietly = |_| monitor.check();
    let small = async |name: &str| fetch(client, &describe(name).await?, &folder, &quietly).await;
    let config = fetch(client, &config, &folder, &quietly).await?;
    match kind {
        ModelKind::Chat => {
            Config::read(&config, &repo.name)?;
            let tokenizer = small("tokenizer.json").await?;
            check_tokenizer(
                &tenon_text::read_up_to(&tokenizer, crate::MAX_JSON_BYTES)
                    .map_err(Error::reading(&tokenizer))?,
            )?;
        }
        ModelKind::Encoder => {
            for name in embed::OPTIONAL_FILES {
                match small(name).await {
                    Ok(_) | Err(Error::NotFound(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            Settings::read(&folder)?;
            small("tokenizer.json").await?;
        }
    }

    let mut files = Vec::new();
    match describe("model.safetensors").await {
        Err(Error::NotFound(_)) if matches!(kind, ModelKind::Chat) => {
            let index = describe("model.safetensors.index.json").await?;
            for name in shard_names(&fetch(client, &index, &folder, &quietly).await?)? {
                files.push(describe(&name).await?);
            }
        }
        whole => files.push(whole?),
    }

    let total = files
        .iter()
        .fold(0u64, |total, file| total.saturating_add(file.size));
    let mut before = 0;
    for file in &files {
        let report = |done| monitor.report(Stage::Downloading, before + done, total);
        fetch(client, file, &folder, &report).await?;
        report(file.size)?;
        before += file.size;
    }
    Ok(folder)
}

/// A file gets its name only once it is whole and checked. Until then it is `NAME.part`.
async fn fetch(
    client: &Client,
    file: &RemoteFile,
    folder: &Path,
    report: Report<'_>,
) -> Result<PathBuf> {
    let path = folder.join(&file.name);
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent).map_err(Error::writing(parent))?;
    }
    let mut may_restart = true;
    while !path.exists() {
        let mut part = PartialFile::open(file, folder.join(format!("{}.part", file.name)), report)?;
        // The damage may be in what an earlier run left, so a resumed file is downloaded once more
        // from the start.
        may_restart &= part.length > 0;
        part.complete(client, report).await?;
        if !part.keep_if_valid(&path)? && !std::mem::take(&mut may_restart) {
            return Err(Error::Unusable(format!(
                "the downloaded {} does not match its size and checksum, and was removed; \
                 try again, and check HF_ENDPOINT and any proxy",
                file.name
            )));
        }
    }
    Ok(path)
}

struct PartialFile<'a> {
    remote: &'a RemoteFile,
    path: PathBuf,
    file: File,
    length: u64,
    checksum: Option<Checksum>,
}

impl<'a> PartialFile<'a> {
    /// Hashes what is already there.
    fn open(remote: &'a RemoteFile, path: PathBuf, report: Report<'_>) -> Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path);
        let file = file.map_err(Error::writing(&path))?;
        let checksum = Checksum::for_etag(&remote.etag, remote.size);
        let mut part = Self {
            remote,
            path,
            file,
            length: 0,
            checksum,
        };
        let mut buffer = vec![0; 1 << 20];
        loop {
            match part
                .file
                .read(&mut buffer)
                .map_err(Error::reading(&part.path))?
            {
                0 => return Ok(part),
                count => part.count(&buffer[..count], report)?,
            }
        }
    }

    fn count(&mut self, bytes: &[u8], report: Report<'_>) -> Result<()> {
        if let Some(checksum) = &mut self.checksum {
            checksum.update(bytes);
        }
        self.length += bytes.len() as u64;
        // The last byte is reported once the file has been checked.
        report(self.length.min(self.remote.size.saturating_sub(1)))
    }

    async fn complete(&mut self, client: &Client, report: Report<'_>) -> Result<()> {
        let mut furthest = self.length;
        let mut stalled = 0;
        while self.length < self.remote.size {
            let why = match self.extend(client, report).await {
                Ok(()) if self.length >= self.remote.size => break,
                Ok(()) => format!("the download of {} ended early", self.remote.name),
                Err(Error::Network(why)) => why,
                Err(other) => return Err(other),
            };
            stalled = if self.length > furthest {
                0
            } else {
                stalled + 1
            };
            furthest = furthest.max(self.length);
            if stalled == MAX_STALLED_ATTEMPTS {
                return Err(Error::Network(format!(
                    "{why}; the next run resumes the download"
                )));
            }
            tokio::time::sleep(PAUSE * stalled).await;
        }
        Ok(())
    }

    async fn extend(&mut self, client: &Client, report: Report<'_>) -> Result<()> {
        let (mut response, start) = client.get(self.remote, self.length).await?;
        if start != self.length {
            self.file = File::create(&self.path).map_err(Error::writing(&self.path))?;
            self.checksum = Checksum::for_etag(&self.remote.etag, self.remote.size);
            self.length = 0;
        }
        while self.length <= self.remote.size
            && let Some(bytes) = response.chunk().await.map_err(network_error)?
        {
            self.file
                .write_all(&bytes)
                .map_err(Error::writing(&self.path))?;
            self.count(&bytes, report)?;
        }
        Ok(())
    }

    /// Renames the file if its size and hash are right, and otherwise removes it.
    fn keep_if_valid(self, target: &Path) -> Result<bool> {
        let hash_matches = self
            .checksum
            .is_none_or(|checksum| checksum.matches(&self.remote.etag));
        let is_valid = self.length == self.remote.size && hash_matches;
        let outcome = if is_valid {
            self.file
                .sync_all()
                .and_then(|()| fs::rename(&self.path, target))
        } else {
            fs::remove_file(&self.path)
        };
        outcome.map_err(Error::writing(&self.path))?;
        Ok(is_valid)
    }
}
