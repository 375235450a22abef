//! The built-in model is slowed and confused by each further tool and sentence.

use tenon_core::Run;

/// Whether `run` uses the built-in model, which is not given what it can do without.
pub fn serves(run: &Run) -> bool {
    run.model_info(None)
        .is_ok_and(|model| model.provider == "local")
}
