//! Finding secrets in text, whole or streamed, and putting placeholders in their place.

mod pattern;
pub mod placeholder;
mod redactor;
mod scanner;
mod shapes;

pub use redactor::Redactor;
pub use scanner::Scanner;
