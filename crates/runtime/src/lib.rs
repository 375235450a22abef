//! Drives sessions for every front end.
