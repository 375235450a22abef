//! All that does not depend on a platform, through one that is nothing like QQ.
#![cfg(test)]

mod approvals;
mod delivery;
mod messages;
mod questions;
mod quotas;
mod radio;
mod sessions;
