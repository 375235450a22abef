//! What an extension gives to a server, and gets from it, without depending on one.
//!
//! ```
//! use serde_json::json;
//! use tenon_core::{BoxError, Extension, Installer};
//! use tenon_kit::serving::{Channel, HttpRequest, HttpResponse, Page, Route, Web};
//!
//! struct Bell;
//!
//! impl Extension for Bell {
//!     fn name(&self) -> &str {
//!         "bell"
//!     }
//!
//!     fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
//!         let web = Web::new().channel(Channel::new("rings"));
//!         let rings = web.broadcaster();
//!         let ring = async move |request: HttpRequest| {
//!             rings.send("rings", json!({ "by": request.user.id }));
//!             Ok(HttpResponse::json(&json!({ "rang": true })))
//!         };
//!         web.route(Route::new("POST", "/ring"), ring)
//!             .page(Page::new("bell").title("Bell").iframe("bell.html"))
//!             .file("bell.html", "<h1>Ding</h1>")
//!             .install(ext);
//!         Ok(())
//!     }
//! }
//! # let model = tenon_core::testing::ScriptedModel::new([]);
//! # let agent = tenon_core::Agent::builder("a").model(model).with(Bell).build().unwrap();
//! # assert_eq!(agent.contributions::<Web>().count(), 1);
//! ```

mod carrier;
mod commands;
mod declared;
mod http;
mod refusal;
mod schedule;
mod server;
mod settings;
mod socket;
mod wake;
mod web;

pub use carrier::{Carrier, Job};
pub use commands::CommandAudience;
pub use declared::{Channel, Page, Route, describe_webhook};
pub use http::{HttpRequest, HttpResponse};
pub use refusal::{Refusal, RefusalKind};
pub use schedule::{Firing, Schedule};
pub use server::{Backend, Server, Turn};
pub use settings::{ADMIN, Settings, is_named, is_owner, is_served, mark_served};
pub use socket::{Endpoint, Handshake, Socket, SocketHandler, SocketSender, same_secret};
pub use wake::{WAKER_PREFIX, Wake, Woken};
pub use web::{Broadcast, Broadcaster, Web};
