//! What is damaged in the store.

use tenon_agent::{
    setup::Config,
    store::{Damage, StoreError},
};

use super::{Finding, Status};

const NAME: &str = "sessions";
const MOST_SHOWN: usize = 20;
const RESTORE: &str = "restore a backup, or save what can be read with `tenon store copy`";

/// It has no time limit, since it reads the whole store.
pub async fn sessions(config: &Config) -> Vec<Finding> {
    // The check of the store itself has said why it does not open.
    let Ok(store) = config.store() else {
        return Vec::new();
    };
    let mut found = match store.find_damage().await {
        Ok(found) if found.is_empty() => return vec![Status::Ok.finding(NAME, "all can be read")],
        Ok(found) => found,
        Err(error @ StoreError::Unavailable(_)) => {
            return vec![
                Status::Error
                    .finding(NAME, error)
                    .fix("try again once it is back"),
            ];
        }
        Err(error) => return vec![Status::Error.finding(NAME, error).fix(RESTORE)],
    };
    found.sort_by_key(|damage| matches!(damage, Damage::MendedDigest(_) | Damage::MendedSums));
    let more = found.len().saturating_sub(MOST_SHOWN);
    let mut findings = Vec::from_iter(found.into_iter().take(MOST_SHOWN).map(finding));
    if more > 0 {
        findings.push(Status::Warning.finding(NAME, format!("and {more} more")));
    }
    findings
}

fn finding(damage: Damage) -> Finding {
    match damage {
        Damage::MendedDigest(id) => Status::Warning
            .finding(NAME, format!("the digest of session `{id}` was damaged, and has been made again from its journal"))
            .fix("nothing is lost, but check the disk"),
        Damage::MendedSums => Status::Warning
            .finding(NAME, "the sums that budgets read were wrong, and have been made again from the ledger")
            .fix("nothing is lost, but check the disk"),
        Damage::State { space, key } => Status::Error
            .finding(NAME, format!("what `{}` stored as `{key}` for the {} `{}` is damaged", space.extension, space.scope.name(), space.owner))
            .fix("restore a backup, or delete that row of the table `state`, so that the extension starts without it"),
        Damage::Session { id, why } => Status::Error
            .finding(NAME, why)
            .fix(format!("other sessions still work; to remove this one: tenon sessions delete {id}")),
        Damage::Database(why) => Status::Error
            .finding(NAME, format!("the database is damaged: {why}"))
            .fix(RESTORE),
        other => Status::Error.finding(NAME, format!("{other:?}")),
    }
}
