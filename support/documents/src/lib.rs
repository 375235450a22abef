//! Reads documents as text.
