//! Access to the rules of a running agent.

use std::path::Path;
use std::sync::Arc;

use parking_lot::RwLock;
use tenon_core::point::Approval;
use tenon_core::{ApprovalRequest, BoxError, ConfigError};

use crate::judge::{Call, Ruling};
use crate::policy::Policy;
use crate::rule::Level;

/// Adds allow rules to a running agent, as an "always" answer does. Clones share the rules.
///
/// Get one from [`Permissions::handle`](crate::Permissions::handle), or from a built agent:
///
/// ```
/// use tenon_core::{Agent, testing::ScriptedModel};
/// use tenon_permissions::{Permissions, PermissionsHandle};
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let builder = Agent::builder("helper").model(ScriptedModel::new([]));
/// let agent = builder.with(Permissions::default()).build()?;
/// let (_, handle) = agent.contributions::<PermissionsHandle>().next().ok_or("it is disabled")?;
/// handle.allow("bash(cargo test *)")?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct PermissionsHandle(Arc<RwLock<Arc<Policy>>>);

impl PermissionsHandle {
    /// Adds an allow rule for every session of the agent, from its next call on. It is not stored.
    pub fn allow(&self, rule: &str) -> Result<(), ConfigError> {
        self.change(|policy| policy.add(Level::Allow, rule))
            .map_err(|why| ConfigError::new([Level::Allow.key()], why))
    }

    /// The narrowest sensible allow rule under which `request`, made in the working folder
    /// `folder`, would not have asked.
    ///
    /// `None` if no single rule would do that, as when an ask rule or another extension asked, or if
    /// the call is not one to allow for good: a dangerous command, inline code, a protected file.
    pub fn suggest(&self, request: &ApprovalRequest, folder: &Path) -> Option<String> {
        crate::suggest::rule_for(&self.policy(), request, folder)
    }

    /// Whether only the defaults ask about this call, so that an allow rule for its whole tool
    /// would let it run. What an ask or deny rule or Tenon's own folders ask is never a default.
    pub async fn asks_by_default(&self, asked: &Approval, folder: &Path) -> Result<bool, BoxError> {
        let mut policy = Policy::clone(&self.policy());
        policy.add(Level::Allow, &asked.name)?;
        let call = Call::new(&asked.name, &asked.args, &asked.effects);
        let ruling = Arc::new(policy).judge(call, folder).await?;
        Ok(matches!(ruling, Ruling::Allowed | Ruling::Free))
    }

    pub(crate) fn policy(&self) -> Arc<Policy> {
        self.0.read().clone()
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Policy) -> T) -> T {
        change(Arc::make_mut(&mut self.0.write()))
    }
}
