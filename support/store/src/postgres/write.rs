//! The writes that need no lease. Each has a request id, by which the server knows a repeat.

use serde::Serialize;
use tenon_core::store::{Digest, Mail, Pushed, Space};

use super::{
    Node,
    connection::{Values, values},
    fault::Fault,
    format::VERSION,
    pool::Retry,
    read::{self, bytes},
};
use crate::{columns::folder_key, json};

pub(super) struct Receipt {
    pub done: bool,
    pub id: u64,
}

pub(super) async fn call(
    node: &Node,
    retry: Retry,
    function: &str,
    arguments: Values,
) -> Result<Receipt, Fault> {
    let mut values = values![VERSION, node.new_request()];
    values.extend(arguments);
    let places: Vec<_> = (1..=values.len()).map(|n| format!("${n}")).collect();
    let sql = format!("SELECT done, id FROM {function}({})", places.join(", "));
    let answer = node.pool.query(retry, &sql, values).await?;
    Ok(Receipt {
        done: answer.row()?.try_get(0)?,
        id: read::unsigned(answer.row()?, 1)?,
    })
}

pub(super) async fn push(
    node: &Node,
    session: &str,
    mail: &Mail,
    key: Option<&str>,
) -> Result<Pushed, Fault> {
    let values = values![bytes(session), encode(session, mail)?, key.map(bytes)];
    let Receipt { done: new, id } = call(node, Retry::Request, "push", values).await?;
    Ok(Pushed::new(id, new))
}

pub(super) async fn swap_state(
    node: &Node,
    space: &Space,
    key_old_new: Values,
) -> Result<bool, Fault> {
    let mut values = read::of_space(space);
    values.extend(key_old_new);
    let receipt = call(node, node.retry_for_space(space), "swap_state", values).await?;
    Ok(receipt.done)
}

/// The columns of `digests`; by default, those that stand for no digest.
#[derive(Default)]
pub(super) struct DigestRow {
    user: Option<Vec<u8>>,
    folder: Option<Vec<u8>>,
    is_waiting: bool,
    is_running: bool,
    json: Option<String>,
}

impl DigestRow {
    pub fn new(digest: &Digest, json: String) -> Self {
        Self {
            user: digest.user.as_deref().map(bytes),
            folder: digest.folder.as_deref().map(folder_key),
            is_waiting: !digest.approvals.is_empty(),
            is_running: digest.is_running(),
            json: Some(json),
        }
    }

    pub fn values(self) -> Values {
        values![
            self.user,
            self.folder,
            self.is_waiting,
            self.is_running,
            self.json
        ]
    }
}

pub(super) fn encode(session: &str, value: &impl Serialize) -> Result<String, Fault> {
    json::encode(value).map_err(|error| Fault::Other(json::unwritable(session, &error)))
}
