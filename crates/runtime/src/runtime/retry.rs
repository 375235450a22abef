//! Gives a run that failed another try.

use std::sync::Arc;

use tenon_core::{Error as CoreError, RunOptions, store::Work};
use tenon_kit::serving::{Refusal, RefusalKind, is_served};

use super::{Runtime, detached};
use crate::Error;

impl Runtime {
    /// Takes up the session's last run where it failed, with the user and the model of `options`.
    /// Its message is not sent again, and its calls are not repeated.
    pub async fn retry(self: &Arc<Self>, id: &str, options: RunOptions) -> Result<(), Error> {
        let this = self.clone();
        let id = id.to_owned();
        detached(async move {
            this.check_open()?;
            let nothing = || {
                let why = "only a session's last run can be tried again, if it is yours and failed";
                Error::from(Refusal::of(RefusalKind::Conflict, why))
            };
            let start = this.store.last_run(&id).await?;
            let start = start.filter(|start| is_served(&start.options));
            let work = Work::Resume(start.ok_or_else(nothing)?.into());
            let loaded = this.refreshed().await;
            let permit = this.slots.take(&options.user, &id, &loaded.settings)?;
            let held = this.agents.agent_for(&work).await?;
            let session = held.as_ref().as_ref().session(&id).options(options);
            match session.reopen().await {
                Err(CoreError::NothingToResume(_)) => return Err(nothing()),
                reopened => reopened?,
            }
            this.wake(&id, Some(permit));
            Ok(())
        })
        .await
    }
}
