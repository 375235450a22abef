//! For a program that was built without the SDK, and so can only say so.

use std::convert::Infallible;

use tenon_core::async_trait;
use tenon_kit::serving::{Carrier, Job, Refusal, RefusalKind};

use crate::Settings;

/// A connection to Temporal, which this build cannot make.
#[derive(Clone)]
pub struct Temporal(Infallible);

impl Temporal {
    /// Says how to get a build that can.
    pub async fn connect(_: Settings) -> Result<Self, Refusal> {
        let why = "`[ext.temporal]` is set, and this program was built without Temporal: \
            build it with `--features temporal`";
        Err(Refusal::of(RefusalKind::Invalid, why))
    }

    /// Cannot be called.
    pub async fn work(&self, _: impl Carrier, _: impl Future<Output = ()>) -> Result<(), Refusal> {
        match self.0 {}
    }
}

#[async_trait]
impl Carrier for Temporal {
    async fn carry(&self, _: &Job) -> Result<(), Refusal> {
        match self.0 {}
    }
}
