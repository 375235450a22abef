//! Arguments that a hook or a tool gets by naming their type.

use std::{
    any::{Any, TypeId, type_name},
    collections::BTreeMap,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Clock;
use crate::{BoxError, Host, Run, RunInfo, User};

pub(crate) type Services = BTreeMap<TypeId, Arc<dyn Any + Send + Sync>>;
pub(crate) type ServiceType = (TypeId, &'static str);

/// A type that can be an argument of a hook, after its event, or of a tool, after its arguments.
///
/// A service is asked for as [`Res<T>`], not by its own type:
///
/// ```compile_fail,E0277
/// # use tenon_core::{Agent, point::ToolGate};
/// Agent::builder("a").on(async |_: &ToolGate, _: String| Ok(()));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be injected",
    note = "ask for `User`, `Run`, `RunInfo`, `Host`, `ChannelMessage<T>`, or `Res<T>` for a service given to `.provide(…)`"
)]
pub trait Inject: Sized + Send + 'static {
    /// Makes the argument. An error is the hook's failure.
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError>;

    /// The services that must be there when the agent is built: each one's type and its name.
    fn services() -> Vec<(TypeId, &'static str)> {
        Vec::new()
    }
}

/// What arguments are made from.
pub struct Injector<'a> {
    run: &'a Run,
    host: &'a Host,
    pub(crate) clock: OnceLock<Arc<Clock>>,
}

impl<'a> Injector<'a> {
    pub(crate) fn new(run: &'a Run, host: &'a Host) -> Self {
        let clock = OnceLock::new();
        Self { run, host, clock }
    }

    /// The run, with the extension's name and trust.
    pub fn run(&self) -> Run {
        let clock = self.clock.get_or_init(Arc::default);
        self.run.for_extension(self.host).with_clock(clock.clone())
    }
}

impl Inject for Run {
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError> {
        Ok(from.run())
    }
}

impl Inject for RunInfo {
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError> {
        Ok(from.run.info())
    }
}

impl Inject for User {
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError> {
        Ok(from.run.user().clone())
    }
}

impl Inject for Host {
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError> {
        Ok(from.host.clone())
    }
}

/// A service of the agent. Asking for one that nobody provides fails the build.
#[derive(Debug)]
pub struct Res<T>(pub(crate) Arc<T>);

impl<T> Clone for Res<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Res<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Send + Sync + 'static> Inject for Res<T> {
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError> {
        let missing = || format!("nobody provides `{}`", type_name::<T>()).into();
        from.host.service().ok_or_else(missing)
    }

    fn services() -> Vec<ServiceType> {
        vec![(TypeId::of::<T>(), type_name::<T>())]
    }
}

/// The channel's own form of the message that began the run. As an `Option`, it is `None` for runs
/// that have none, or one of another shape.
#[derive(Debug, Clone)]
pub struct ChannelMessage<T = Value>(pub T);

impl<T: DeserializeOwned + Send + 'static> Inject for ChannelMessage<T> {
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError> {
        let message = from.run.options().channel_message.as_ref();
        let message = message.ok_or("this run did not come from a channel's message")?;
        Ok(Self(T::deserialize(message)?))
    }
}

impl<T: DeserializeOwned + Send + 'static> Inject for Option<ChannelMessage<T>> {
    fn inject(from: &Injector<'_>) -> Result<Self, BoxError> {
        Ok(ChannelMessage::inject(from).ok())
    }
}

macro_rules! inject_tuple {
    ($($arg:ident)*) => {
        impl<$($arg: Inject),*> Inject for ($($arg,)*) {
            fn inject(_from: &Injector<'_>) -> Result<Self, BoxError> {
                Ok(($($arg::inject(_from)?,)*))
            }

            fn services() -> Vec<ServiceType> {
                let each: &[Vec<ServiceType>] = &[$($arg::services()),*];
                each.concat()
            }
        }
    };
}

inject_tuple!();
inject_tuple!(A);
inject_tuple!(A B);
inject_tuple!(A B C);
inject_tuple!(A B C D);
