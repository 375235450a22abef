//! What scripts and processes can ask of their host, in JSON.
