//! `tenon serve` and `tenon token`.

mod access;
mod crashes;
mod extensions;
mod login;
mod messages;
mod monitoring;
mod pages;
pub mod rig;
