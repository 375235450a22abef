//! What extensions work out about a call, for every gate to read.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    ops::Deref,
    sync::{Arc, LazyLock},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ToolGate;
use crate::{
    Host, Run, Source, Transcript, Trust,
    hook::{FailureKind, Fault, HookFailed, Hooks, catch_panic_sync},
};

/// Fills in facts of a [`ToolGate`] before any gate sees it: `outside_seen`, `origins` or
/// `only_reads`. Give it to [`Installer::contribute`](crate::Installer::contribute), with `intercept`.
///
/// Its work is not journaled, since a replay does it again. It must not block, and a panic denies
/// the call. A child run has those of the runs above it too.
pub struct Informer {
    inform: Box<Inform>,
    reads_transcripts: bool,
}

type Inform = dyn Fn(&mut ToolGate, &Run, Vec<Transcript>) + Send + Sync;

impl Informer {
    /// Has `inform` called for each check of each call. Changes to anything but the facts are lost.
    pub fn new(inform: impl Fn(&mut ToolGate, &Run) + Send + Sync + 'static) -> Self {
        Self {
            inform: Box::new(move |call, run, _| inform(call, run)),
            reads_transcripts: false,
        }
    }

    /// The same, for one that fills in `origins` from [`Run::transcripts`]. It is not called if
    /// every gate [ignores them](crate::Hook::ignores_origins).
    pub fn of_origins(
        inform: impl Fn(&mut ToolGate, &Run, Vec<Transcript>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            inform: Box::new(inform),
            reads_transcripts: true,
        }
    }

    async fn fill(&self, call: &mut ToolGate, run: &Run) -> Result<(), Fault> {
        let mut transcripts = Vec::new();
        if self.reads_transcripts {
            let gates = Hooks::of::<ToolGate>(run);
            if !gates.iter().any(|gate| gate.options.reads_origins) {
                return Ok(());
            }
            let read = run.transcripts().await;
            transcripts =
                read.map_err(|error| Fault::new(FailureKind::Error, error.to_string()))?;
        }
        catch_panic_sync(|| (self.inform)(call, run, transcripts))
    }
}

impl fmt::Debug for Informer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Informer")
    }
}

/// Has the informers of `run` fill in `call`.
pub(crate) async fn inform(call: &mut ToolGate, run: &Run) -> Result<(), Box<HookFailed>> {
    // A copy, so that the gates see what will run whatever an informer does.
    let mut draft = None;
    for (host, informer) in informers(run) {
        let draft = draft.get_or_insert_with(|| call.clone());
        let handle = run.for_extension(host);
        if let Err(fault) = informer.fill(draft, &handle).await {
            let mut failure = HookFailed::new(host.name(), "tool_gate", fault, "call denied");
            failure.call = Some(call.id.clone());
            return Err(Box::new(run.report(failure)));
        }
    }
    if let Some(draft) = draft {
        call.outside_seen = draft.outside_seen;
        call.origins = draft.origins;
        call.only_reads = draft.only_reads;
    }
    Ok(())
}

fn informers(run: &Run) -> Vec<(&Host, &Informer)> {
    let levels = run.agent().levels().iter();
    let contributions = levels.flat_map(|level| &level.all.contributions);
    let trusted = contributions.filter(|(host, _)| host.trust() == Trust::Intercept);
    let found = trusted.filter_map(|(host, given)| Some((host, given.downcast_ref()?)));
    found.collect()
}

/// Where an argument's value came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Origin {
    /// Whose it is: `model` if nobody else gave it.
    pub source: Source,
    /// The tool whose result held it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The step at which it came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
}

impl Origin {
    /// From `source`, with no more known.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            tool: None,
            step: None,
        }
    }
}

type ByArgument = BTreeMap<String, Origin>;
type Trace = Box<dyn FnOnce() -> ByArgument + Send>;

/// The [`Origin`] of each argument, by its name. They are traced only once a guard looks.
#[derive(Clone, Default)]
pub struct Origins(Option<Arc<LazyLock<ByArgument, Trace>>>);

impl Origins {
    /// Those that `trace` gives. It is called at most once.
    pub fn new(trace: impl FnOnce() -> ByArgument + Send + 'static) -> Self {
        let trace: Trace = Box::new(trace);
        Self(Some(Arc::new(LazyLock::new(trace))))
    }
}

impl Deref for Origins {
    type Target = ByArgument;

    fn deref(&self) -> &ByArgument {
        static NONE: ByArgument = BTreeMap::new();
        self.0.as_deref().map_or(&NONE, LazyLock::force)
    }
}

impl fmt::Debug for Origins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ByArgument::fmt(self, f)
    }
}

impl Serialize for Origins {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ByArgument::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Origins {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = ByArgument::deserialize(deserializer)?;
        Ok(Self::new(|| given))
    }
}

impl JsonSchema for Origins {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Origins".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        ByArgument::json_schema(generator)
    }
}
