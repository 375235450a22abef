//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::Permissions;

/// The rules protect the program's and the other extensions' own folders.
pub fn description() -> Description {
    Description::new("permissions", "Allows, asks about or denies each call").adds(
        |agent, context| {
            let mut permissions = Permissions::default();
            for folder in &context.guarded().folders {
                permissions = permissions.protect(folder);
            }
            for root in context.projects() {
                permissions = permissions.project(root);
            }
            Ok(agent.with(permissions))
        },
    )
}
