//! Clients for model providers, one module per wire format.

pub mod providers;
#[cfg(feature = "testing")]
pub mod testing;
