//! What a change looks like to the person who approves it.
