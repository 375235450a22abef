//! Allow, ask and deny rules for the tools of a Tenon agent.
