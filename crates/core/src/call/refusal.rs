//! Why a call does not run, in words for the model.

use serde::Serialize;

use crate::{Call, CallStatus, ToolResult, hook::HookFailed};

#[derive(Debug, Clone, Serialize)]
pub struct Refusal {
    status: CallStatus,
    pub(crate) message: String,
    pub(super) by: Option<String>,
}

impl Refusal {
    pub(super) fn new(status: CallStatus, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            by: None,
        }
    }

    pub(super) fn invalid(why: &str) -> Self {
        Self::new(CallStatus::Invalid, format!("Invalid call: {why}"))
    }

    pub(crate) fn denied(by: &str, why: &str) -> Self {
        let why = if why.is_empty() {
            ".".into()
        } else {
            format!(": {why}")
        };
        Self {
            by: Some(by.to_owned()),
            ..Self::new(CallStatus::Denied, format!("Denied by `{by}`{why}"))
        }
    }

    pub(super) fn into_result(self, call: &Call) -> ToolResult {
        let mut result = ToolResult::new(call, self.message);
        result.is_error = true;
        result.status = self.status;
        result
    }
}

/// The failure's own message is for people: it may hold a guard's secrets.
impl From<&HookFailed> for Refusal {
    fn from(failure: &HookFailed) -> Self {
        let HookFailed {
            extension, point, ..
        } = failure;
        let message =
            format!("The call did not run: the extension `{extension}` failed at {point}.");
        Self {
            by: Some(extension.clone()),
            ..Self::new(CallStatus::HookFailed, message)
        }
    }
}
