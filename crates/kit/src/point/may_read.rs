//! The point that keeps a file from showing through a search.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_core::{
    Host, Run,
    hook::{Flow, HookFailed, Point, Reply},
};

/// A search or an indexer is about to show a file that no call named.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MayRead {
    /// The file, by where its path really leads.
    pub path: PathBuf,
    /// The tool or extension that would show it.
    #[serde(default)]
    pub by: String,
}

impl MayRead {
    /// `by` is about to show `path`.
    pub fn new(path: impl Into<PathBuf>, by: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            by: by.into(),
        }
    }
}

/// Whether a file is hidden, by its absolute path, which has no links and no `..`.
pub type PathFilter = Box<dyn Fn(&Path) -> bool + Send>;

type MakeFilter = dyn Fn(&Path, &str) -> PathFilter + Send + Sync;

/// A contribution that says which files its extension's `may_read` hooks hide, so that a search of a
/// large tree need not ask them about each. They must hide those files, and no others.
pub struct HiddenPaths(Box<MakeFilter>);

impl HiddenPaths {
    /// `filter` is called once for each search, with the run's folder and [`MayRead::by`].
    pub fn new(filter: impl Fn(&Path, &str) -> PathFilter + Send + Sync + 'static) -> Self {
        Self(Box::new(filter))
    }

    /// What the run's hooks hide from `by`. `None` if one of them has to be asked about each file.
    pub fn of(run: &Run, by: &str) -> Option<PathFilter> {
        let filter_of = |host: &Host| {
            let agent = host.agent().ok()?;
            let mut all = agent.contributions::<Self>();
            let (_, Self(filter)) = all.find(|(owner, _)| owner.name() == host.name())?;
            Some(filter(run.folder(), by))
        };
        let hosts = run.hooked_by::<MayRead>().ok()?;
        let filters: Vec<_> = hosts.iter().map(filter_of).collect::<Option<_>>()?;
        Some(Box::new(move |path| {
            filters.iter().any(|hides| hides(path))
        }))
    }
}

impl fmt::Debug for HiddenPaths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HiddenPaths").finish_non_exhaustive()
    }
}

/// Whether the file stays hidden.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MayReadReply {
    /// The file is not shown, for this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deny: Option<String>,
}

impl MayReadReply {
    /// The file is not shown, for this reason.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self {
            deny: Some(reason.into()),
        }
    }
}

impl Reply for MayReadReply {
    fn reason(&self) -> Option<&str> {
        self.deny.as_deref()
    }
}

impl Point for MayRead {
    const NAME: &'static str = "may_read";
    const ON_FAILURE: &'static str = "file not shown";
    const ALLOWS_LAST: bool = false;
    type Reply = MayReadReply;
    /// The extension that hides the file.
    type Outcome = Option<String>;

    fn apply(
        &mut self,
        reply: MayReadReply,
        by: &str,
        hidden_by: &mut Option<String>,
    ) -> Result<Flow, String> {
        if reply.deny.is_some() {
            *hidden_by = Some(by.to_owned());
        }
        Ok(Flow::end_if(hidden_by.is_some()))
    }

    fn fail(&mut self, failure: &HookFailed, hidden_by: &mut Option<String>) -> Flow {
        *hidden_by = Some(failure.extension.clone());
        Flow::End
    }

    fn final_value(&self, hidden_by: &Option<String>) -> Option<Value> {
        Some(serde_json::json!({ "path": self.path.to_string_lossy(), "hidden_by": hidden_by }))
    }
}
