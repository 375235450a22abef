//! The HTTP API, the console and live channels.
