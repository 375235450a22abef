//! The server as a library: a Rust extension, a store that goes down, and a carrier that is elsewhere.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use futures_util::{StreamExt, stream::BoxStream};
use tenon_agent::{
    BoxError, Error, Event, Extension, Installer, Scope, Session, Store, async_trait,
    journal::Entry,
    serving::{HttpRequest, HttpResponse, Route, Web},
    setup::{Folders, Setup},
    store::{Filter, Lease, Mail, MemoryStore, Posted, Pushed, SessionSummary, Space, StoreError},
};
use tenon_server::{Carrier, InProcess, Service, ServiceBuilder};
use tokio::{net::TcpListener, runtime::Runtime};

use super::rig::*;
use crate::support::*;

fn setup(sandbox: &Sandbox) -> Setup {
    Setup::new(&sandbox.work, Folders::under(&sandbox.home)).variables(|_| None)
}

/// It serves for as long as the runtime is kept.
fn start(builder: ServiceBuilder) -> (Runtime, Client) {
    let runtime = Runtime::new().unwrap();
    let service = runtime.block_on(builder.admin_token(Some(ADMIN_TOKEN.into())).start());
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let client = Client::of(listener.local_addr().unwrap());
    runtime.spawn(service.unwrap().run(listener, std::future::pending()));
    (
        runtime,
        client.with("authorization", &format!("Bearer {ADMIN_TOKEN}")),
    )
}

struct Shelf;

impl Extension for Shelf {
    fn name(&self) -> &str {
        "shelf"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let state = ext.host().state(Scope::Agent, "shelf");
        let put = async move |request: HttpRequest| {
            state
                .set(&request.params["path"], request.body.len())
                .await?;
            Ok(HttpResponse::json(&json!(state.keys().await?)).status(201))
        };
        (Web::new().route(Route::new("PUT", "/files/{*path}"), put))
            .route(Route::new("GET", "/broken"), async |_| panic!("on purpose"))
            .install(ext);
        Ok(())
    }
}

#[test]
fn a_rust_extensions_route_is_served_and_its_panic_is_contained() {
    let sandbox = Sandbox::new([]);
    let (_runtime, admin) = start(Service::builder(
        setup(&sandbox).also(|agent| agent.with(Shelf)),
    ));
    admin.get("/api/ext/shelf/broken").refuses(502, "panicked");
    assert_eq!(
        admin.open("PUT", "/api/ext/shelf/files/a/b", "x").is(201),
        json!(["a/b"])
    );
}

/// Gives no events, as one that hands the session to another process would not.
struct Elsewhere;

impl Carrier for Elsewhere {
    fn carry(&self, session: Session) -> BoxStream<'static, Result<Event, Error>> {
        (InProcess
            .carry(session)
            .filter(|event| std::future::ready(event.is_err())))
        .boxed()
    }
}

#[test]
fn a_run_that_is_carried_elsewhere_is_told_whole_from_the_journal() {
    let sandbox = Sandbox::new([read_file("a"), Reply::pieces(["Not ", "there."])]);
    let (_runtime, admin) = start(Service::builder(setup(&sandbox)).carrier(Elsewhere));
    let events = admin.streaming().say("s", "Read a").events();
    assert_eq!(
        types(&events),
        "run_start message usage step_start step_end tool_call tool_result \
         usage step_start text step_end run_end"
    );
    assert_eq!(shown(&events), "Not there.");
}

struct Flaky {
    store: MemoryStore,
    is_down: Arc<AtomicBool>,
}

macro_rules! unless_down {
    ($($name:ident($($arg:ident: $kind:ty),*) -> $gives:ty;)*) => {
        #[async_trait]
        impl Store for Flaky {$(
            async fn $name(&self, $($arg: $kind),*) -> Result<$gives, StoreError> {
                match self.is_down.load(Ordering::SeqCst) {
                    true => Err(StoreError::Failed("it is down".into())),
                    false => self.store.$name($($arg),*).await,
                }
            }
        )*}
    };
}

unless_down! {
    lease(session: &str) -> Box<dyn Lease>;
    revoke(session: &str) -> ();
    read(session: &str, after: u64) -> Vec<Entry>;
    push(session: &str, mail: &Mail, key: Option<&str>) -> Pushed;
    inbox(session: &str, after: u64) -> Vec<Posted>;
    sessions(filter: &Filter) -> Vec<SessionSummary>;
    delete(session: &str) -> ();
    state(space: &Space, key: &str) -> Option<String>;
    swap_state(space: &Space, key: &str, old: Option<&str>, new: Option<&str>) -> bool;
    state_keys(space: &Space) -> Vec<String>;
}

/// Takes the store down as the first run is about to begin.
struct Unlucky(Arc<AtomicBool>, AtomicBool);

impl Carrier for Unlucky {
    fn carry(&self, session: Session) -> BoxStream<'static, Result<Event, Error>> {
        self.0
            .store(self.1.swap(false, Ordering::SeqCst), Ordering::SeqCst);
        InProcess.carry(session)
    }
}

#[test]
fn a_store_that_is_down_gives_503_and_its_run_goes_on_when_it_is_back() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let is_down = Arc::new(AtomicBool::new(false));
    let store = Arc::new(Flaky {
        store: MemoryStore::new(),
        is_down: is_down.clone(),
    });
    let carrier = Unlucky(is_down.clone(), true.into());
    let (_runtime, admin) = start(Service::builder(setup(&sandbox).store(store)).carrier(carrier));
    admin.say("s", "tea").refuses(503, "it is down");
    admin.get("/api/sessions").refuses(503, "it is down");
    admin.get("/healthz").is(200);
    is_down.store(false, Ordering::SeqCst);
    assert_eq!(
        shown(&admin.get("/api/sessions/s/events").until("run_end")),
        "re: tea"
    );
}
