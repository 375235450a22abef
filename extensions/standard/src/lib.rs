//! Tenon's small bundled extensions.
