//! QQ, through any implementation of [OneBot v11](https://github.com/botuniverse/onebot-11), which
//! connects to the server's `/onebot/v11/ws`.
//!
//! ```
//! use tenon_chat::Chat;
//! use tenon_onebot::OneBot;
//!
//! let agent = tenon_core::Agent::builder("helper")
//!     .with(Chat::default())
//!     .with(OneBot::default())
//!     .config("onebot", serde_json::json!({ "access_token_env": "ONEBOT_TOKEN" }));
//! ```

pub mod bundled;
mod cards;
mod channel;
mod connection;
mod downloads;
mod endpoint;
mod event;
mod extension;
#[cfg(fuzzing)]
pub mod fuzzing;
mod message;

pub use extension::OneBot;

const NAME: &str = "onebot";
