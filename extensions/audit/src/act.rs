//! What one hook did, in one word.

use schemars::JsonSchema;
use serde::Serialize;
use tenon_core::{hook::FailureKind, journal::Record};

/// What a reply amounts to. Where several hooks reply, the one latest in this list counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It changed nothing.
    Passed,
    /// It added to the model's context.
    Added,
    /// It changed a text, arguments or a request.
    Rewrote,
    /// It asked for another attempt, or for the run to go on.
    KeptGoing,
    /// It ended the run as done.
    Finished,
    /// The call needs approval.
    Asked,
    /// The call needs a person's approval.
    AskedPerson,
    /// It approved the call.
    Approved,
    /// It answered in place of the model or the tool.
    Answered,
    /// It kept a result from the model, or an answer from the user.
    Withheld,
    /// It dropped a message silently.
    Ignored,
    /// The arguments do not fit the tool's schema.
    Invalid,
    /// It failed.
    Failed,
    /// It refused a call, a message or a compaction.
    Denied,
    /// It stopped the run.
    Stopped,
}

impl Verdict {
    fn of_key(point: &str, key: &str) -> Self {
        match key {
            "last" => Self::Passed,
            _ if point == "context" => Self::Added,
            _ if point == "model_failed" => Self::KeptGoing,
            "go_on" | "resume" => Self::KeptGoing,
            "finish" => Self::Finished,
            "ask" => Self::Asked,
            "human_only" => Self::AskedPerson,
            "approve" => Self::Approved,
            "answer" | "respond" | "result" => Self::Answered,
            "omit" | "suppress" => Self::Withheld,
            "ignore" => Self::Ignored,
            "deny" | "reject" | "veto" => Self::Denied,
            "stop" | "abort" => Self::Stopped,
            _ => Self::Rewrote,
        }
    }

    /// Whether the hooks after it see what they would have seen without it.
    pub(crate) fn leaves_event_unchanged(self) -> bool {
        use Verdict::*;
        matches!(self, Passed | KeptGoing | Asked | AskedPerson | Approved)
    }
}

/// One hook's reply, or its failure.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Act {
    /// Whose hook.
    pub extension: String,
    /// Where.
    pub point: String,
    /// What it comes to.
    pub verdict: Verdict,
    /// The keys of its reply.
    pub keys: Vec<String>,
    /// The reason that it gave, or its error.
    pub reason: Option<String>,
    /// The call that it was about.
    pub call: Option<String>,
    /// The hooks that did not run because it ended the chain.
    pub skipped: Vec<String>,
    /// About how many tokens it added to the context.
    pub tokens: Option<u64>,
    /// How many streamed pieces it changed.
    pub pieces: Option<u64>,
    /// How long it took. The journal does not time failures.
    pub micros: Option<u64>,
    /// How it failed.
    pub failure: Option<FailureKind>,
    /// What came of its failure.
    pub consequence: Option<String>,
}

impl Act {
    pub(crate) fn new(extension: &str, point: &str, verdict: Verdict) -> Self {
        Self {
            extension: extension.to_owned(),
            point: point.to_owned(),
            verdict,
            keys: Vec::new(),
            reason: None,
            call: None,
            skipped: Vec::new(),
            tokens: None,
            pieces: None,
            micros: None,
            failure: None,
            consequence: None,
        }
    }

    pub(crate) fn of(record: &Record) -> Option<Self> {
        match record {
            Record::Hook(hook) => {
                let verdicts = hook
                    .keys
                    .iter()
                    .map(|key| Verdict::of_key(&hook.point, key));
                let verdict = verdicts.max().unwrap_or(Verdict::Passed);
                Some(Self {
                    keys: hook.keys.clone(),
                    reason: hook.reason.clone().filter(|reason| !reason.is_empty()),
                    call: hook.call.clone(),
                    skipped: hook.skipped.clone(),
                    tokens: hook.tokens,
                    pieces: hook.pieces,
                    micros: Some(hook.micros),
                    ..Self::new(&hook.extension, &hook.point, verdict)
                })
            }
            Record::HookFailed(failure) => Some(Self {
                reason: Some(failure.error.clone()),
                call: failure.call.clone(),
                failure: Some(failure.kind),
                consequence: Some(failure.consequence.clone()),
                ..Self::new(&failure.extension, &failure.point, Verdict::Failed)
            }),
            _ => None,
        }
    }
}

/// What `verdict` means at `point`, in a few words that follow a name.
pub(crate) fn phrase(verdict: Verdict, point: &str) -> &'static str {
    match (verdict, point) {
        (Verdict::Passed, _) => "changed nothing",
        (Verdict::Added, _) => "added",
        (Verdict::Rewrote, "input") => "rewrote the message",
        (Verdict::Rewrote, "tool_args") => "rewrote the arguments",
        (Verdict::Rewrote, "tool_output") => "rewrote the result",
        (Verdict::Rewrote, "chunk") => "rewrote streamed text",
        (Verdict::Rewrote, "response") => "rewrote the model's message",
        (Verdict::Rewrote, "deliver") => "rewrote the answer",
        (Verdict::Rewrote, _) => "set",
        (Verdict::KeptGoing, "model_failed") => "had the model call tried again",
        (Verdict::KeptGoing, _) => "kept the run going",
        (Verdict::Finished, _) => "finished the run",
        (Verdict::Asked, _) => "asked for approval",
        (Verdict::AskedPerson, _) => "asked for a person's approval",
        (Verdict::Approved, _) => "approved the call",
        (Verdict::Answered, "tool_run") => "answered for the tool",
        (Verdict::Answered, _) => "answered for the model",
        (Verdict::Withheld, "deliver") => "suppressed the answer",
        (Verdict::Withheld, _) => "withheld the result",
        (Verdict::Ignored, _) => "ignored the message",
        (Verdict::Invalid, _) => "found the arguments invalid",
        (Verdict::Failed, _) => "failed",
        (Verdict::Denied, "input") => "rejected the message",
        (Verdict::Denied, "tool_gate" | "approval") => "denied the call",
        (Verdict::Denied, "compact") => "vetoed the compaction",
        (Verdict::Denied, "may_read") => "hid a path",
        (Verdict::Denied, _) => "refused",
        (Verdict::Stopped, _) => "stopped the run",
    }
}
