//! `tenon serve` and `tenon token`.

mod access;
mod crashes;
mod embedded;
mod extensions;
mod login;
mod messages;
mod monitoring;
mod openai;
mod pages;
pub mod rig;
