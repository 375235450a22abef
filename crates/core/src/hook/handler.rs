//! Plain async functions as hooks and tools.

use async_trait::async_trait;
use serde_json::Value;

use crate::{BoxError, Run};

/// An async function or closure of `&Event` and up to four [injected](super::Inject) arguments,
/// which returns `Result<Reply, BoxError>`. It is cloned for each call.
///
/// ```
/// # use tenon_core::{Agent, User, point::ToolGate};
/// # let _ =
/// Agent::builder("a").on(async |_: &ToolGate, _: User| Ok(()));
/// ```
///
/// A plain closure is not one:
///
/// ```compile_fail,E0277
/// # use tenon_core::{Agent, BoxError, point::ToolGate};
/// Agent::builder("a").on(|_: &ToolGate| Ok::<(), BoxError>(()));
/// ```
#[diagnostic::on_unimplemented(
    message = "this is not a hook",
    note = "a hook is `async |event: &Point, …| Ok(reply)`, with the type of each argument written out",
    note = "what it captures must be `Clone + Send + Sync`, and what it holds across an `.await` must be `Send`"
)]
pub trait Handler<P, Args, R>:
    for<'a> Borrowing<'a, P, Args, R> + Clone + Send + Sync + 'static
{
}

#[diagnostic::do_not_recommend]
impl<F, P, Args, R> Handler<P, Args, R> for F where
    F: for<'a> Borrowing<'a, P, Args, R> + Clone + Send + Sync + 'static
{
}

/// A [`Handler`] at one lifetime. `AsyncFn` alone cannot promise a `Send` future, and `Fn` alone
/// cannot return one that borrows the event.
pub trait Borrowing<'a, P, Args, R> {
    /// What it returns.
    type Future: Future<Output = Result<R, BoxError>> + Send + 'a;

    /// Calls it.
    fn invoke(self, event: &'a P, args: Args) -> Self::Future;
}

/// An async function or closure of one owned value and up to four [injected](super::Inject)
/// arguments, which returns a `Result`. It is cloned for each call. A plain closure is not one:
///
/// ```compile_fail,E0277
/// # use tenon_core::{BoxError, tool};
/// tool("echo", |args: serde_json::Value| Ok::<_, BoxError>(args));
/// ```
#[diagnostic::on_unimplemented(
    message = "this is not an async function that can be a tool or a command",
    note = "write `async |args: Args, …| Ok(output)`, with the type of each argument written out",
    note = "what it captures must be `Clone + Send + Sync`, and what it holds across an `.await` must be `Send`"
)]
pub trait OwnedHandler<T, Args, R>: Clone + Send + Sync + 'static {
    /// Calls it.
    fn invoke(self, value: T, args: Args) -> impl Future<Output = Result<R, BoxError>> + Send;
}

macro_rules! handlers {
    ($($arg:ident $value:ident)*) => {
        impl<'a, F, Fut, P: 'a, R, $($arg),*> Borrowing<'a, P, ($($arg,)*), R> for F
        where
            F: FnOnce(&'a P, $($arg),*) -> Fut + AsyncFn(&'a P, $($arg),*) -> Result<R, BoxError>,
            Fut: Future<Output = Result<R, BoxError>> + Send + 'a,
        {
            type Future = Fut;

            fn invoke(self, event: &'a P, ($($value,)*): ($($arg,)*)) -> Fut {
                self(event, $($value),*)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<F, Fut, T, R, $($arg),*> OwnedHandler<T, ($($arg,)*), R> for F
        where
            F: FnOnce(T, $($arg),*) -> Fut + Clone + Send + Sync + 'static,
            Fut: Future<Output = Result<R, BoxError>> + Send,
        {
            fn invoke(
                self,
                value: T,
                ($($value,)*): ($($arg,)*),
            ) -> impl Future<Output = Result<R, BoxError>> + Send {
                self(value, $($value),*)
            }
        }
    };
}

handlers!();
handlers!(A a);
handlers!(A a B b);
handlers!(A a B b C c);
handlers!(A a B b C c D d);

/// A hook that speaks JSON: the bridge to scripts and processes, for any point.
#[async_trait]
pub trait JsonHook: Send + Sync + 'static {
    /// Answers `event`, which has the point's fields and `run`, with the reply's keys or null.
    async fn call(&self, event: Value, run: Run) -> Result<Value, BoxError>;
}
