//! The connection to Temporal, if the config has one.

use tenon_agent::{
    setup::Config,
    temporal::{self, Temporal},
};

use super::{Finding, Status};

const NAME: &str = "temporal";

pub async fn connection(config: &Config, is_offline: bool) -> Option<Finding> {
    // What is wrong with the table is reported with the extensions.
    let settings = config.query(NAME, temporal::bundled::settings).ok()??;
    let queue = &settings.task_queue;
    let address = &settings.address;
    let reached = format!("a server's runs go to the queue `{queue}` at {address}");
    if is_offline {
        return Some(Status::Skipped.finding(NAME, "not tried, because of --offline"));
    }
    Some(match Temporal::connect(settings).await {
        Ok(_) => Status::Ok.finding(NAME, reached),
        Err(why) => Status::Error
            .finding(NAME, why)
            .fix("start Temporal, or correct `[ext.temporal]`"),
    })
}
