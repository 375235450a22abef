//! How the `tenon` program sets this up.
