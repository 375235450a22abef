//! The built-in model is slowed and confused by each further tool.

use tenon_core::Run;

/// Whether `run` uses the built-in model, which is not offered tools that it can do without.
pub(crate) fn serves(run: &Run) -> bool {
    run.model_info(None)
        .is_ok_and(|model| model.provider == "local")
}
