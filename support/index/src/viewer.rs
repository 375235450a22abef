//! The agent's rules, applied to what an index shows or sends.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use tenon_core::{Host, Run, RunOptions};
use tenon_kit::{point::MayRead, secrets::Redactor};

use crate::Error;

/// The user for whom passages are embedded. Files that `may_read` hides from them are not sent to
/// the embedder, and secrets in the others are redacted. It does not keep an agent loaded.
#[derive(Debug, Clone)]
pub struct Viewer(Option<(Host, RunOptions, String)>);

impl Viewer {
    /// One with no rules, for use without an agent.
    pub fn anyone() -> Self {
        Self(None)
    }

    /// The user of a run with `options` on `host`'s agent, who reads through `tool`.
    pub fn new(host: &Host, options: RunOptions, tool: &str) -> Self {
        Self(Some((host.clone(), options, tool.to_owned())))
    }

    /// Whether the `may_read` hooks let `tool` show the file in `run`.
    pub async fn may_read(run: &Run, path: &Path, tool: &str) -> Result<bool, tenon_core::Error> {
        if !run.is_hooked::<MayRead>() {
            return Ok(true);
        }
        Ok(run.dispatch(&mut MayRead::new(path, tool)).await?.is_none())
    }

    /// Embedding outlasts the run that started it, so hooks are asked in a standalone run.
    fn run(&self) -> Result<Option<(Run, &str)>, Error> {
        let Some((host, options, tool)) = &self.0 else {
            return Ok(None);
        };
        let agent = host.agent().map_err(|_| Error::Stopped)?;
        Ok(Some((agent.standalone(options.clone()), tool)))
    }

    pub(crate) async fn hidden_files(
        &self,
        files: HashMap<u64, PathBuf>,
    ) -> Result<HashSet<u64>, Error> {
        let mut hidden = HashSet::new();
        if let Some((run, tool)) = self.run()? {
            for (file, path) in files {
                if !Self::may_read(&run, &path, tool).await.unwrap_or(false) {
                    hidden.insert(file);
                }
            }
        }
        Ok(hidden)
    }

    pub(crate) fn redacted(&self, mut texts: Vec<String>) -> Result<Vec<String>, Error> {
        if let Some((run, _)) = self.run()?
            && let Some(redactor) = run.host().service::<Redactor>()
        {
            for text in &mut texts {
                *text = redactor.mask(text, &run).into_owned();
            }
        }
        Ok(texts)
    }
}
