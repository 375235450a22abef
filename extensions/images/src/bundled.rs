//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::Images;

/// Its row of the catalogue.
pub fn description() -> Description {
    Description::new("images", "Scales images to what models take")
        .settings::<crate::Images>()
        .adds(|agent, _| Ok(agent.with(Images::default())))
}
