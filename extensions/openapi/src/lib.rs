//! A tool for each operation of an OpenAPI 3.0, 3.1 or Swagger 2.0 document.
//!
//! ```no_run
//! use tenon_openapi::{Api, Auth, OpenApi};
//!
//! # fn example(builder: tenon_core::AgentBuilder) -> tenon_core::AgentBuilder {
//! builder.with(OpenApi::default().api("pets", Api::new("pets.yaml").auth(Auth::bearer("PETS_TOKEN"))))
//! # }
//! ```

mod auth;
mod body;
mod budget;
pub mod bundled;
mod documents;
mod extension;
#[cfg(fuzzing)]
pub mod fuzzing;
mod names;
mod operation;
mod reply;
mod schema;
mod settings;
mod style;
mod tool;

pub use auth::Auth;
pub use extension::OpenApi;
pub use settings::Api;
