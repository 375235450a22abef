//! Clients for model providers, one module per wire format.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let model = tenon_models::ChatCompletions::builder("https://api.deepseek.com", "deepseek-flash")
//!     .api_key(std::env::var("DEEPSEEK_API_KEY")?)
//!     .build()?;
//! # Ok(()) }
//! ```

pub mod chat_completions;
pub mod providers;
#[cfg(feature = "testing")]
pub mod testing;
mod transport;

pub use chat_completions::ChatCompletions;
pub use transport::SetupError;
