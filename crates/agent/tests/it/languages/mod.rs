//! One suite of behaviours, run with its extensions written in Rust, in Rhai and on each SDK.
//!
//! Each language has the same guests: `house` gives every reply of every point, `faulty` fails
//! where it is told to, `marker` shows the order of a chain, `toolkit` and `polite` use all that is
//! not a hook, and `modest` tries one thing under a trust level. `prober` calls the host API, which
//! Rust does not go through.

/// Makes each of these functions a test in each language.
macro_rules! in_every_language {
    ($($behaviour:ident)*) => {
        in_every_language!(@all rust Rust [] $($behaviour)*);
        in_every_language!(@all rhai Rhai [] $($behaviour)*);
        in_every_language!(@all python Python [ignore = "needs python3"] $($behaviour)*);
        in_every_language!(@all typescript TypeScript [ignore = "needs node"] $($behaviour)*);
    };
    (@all $module:ident $language:ident $ignore:tt $($behaviour:ident)*) => {
        mod $module {
            $(in_every_language!(@one $language $ignore $behaviour);)*
        }
    };
    (@one $language:ident [$($ignore:meta)?] $behaviour:ident) => {
        #[tokio::test]
        $(#[$ignore])?
        async fn $behaviour() {
            super::$behaviour(super::Language::$language).await;
        }
    };
}

/// The same, for what only scripts and processes have.
macro_rules! in_scripts_and_processes {
    ($($behaviour:ident)*) => {
        in_every_language!(@all rhai Rhai [] $($behaviour)*);
        in_every_language!(@all python Python [ignore = "needs python3"] $($behaviour)*);
        in_every_language!(@all typescript TypeScript [ignore = "needs node"] $($behaviour)*);
    };
}

mod abilities;
mod failures;
mod fixture;
mod host_api;
mod json_points;
mod replies;
mod rust;
