//! The server as a library: a Rust extension, a store that goes down, and a worker.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tenon_agent::{
    BoxError, Extension, Installer, Scope, Store, async_trait,
    journal::Entry,
    serving::{Carrier, HttpRequest, HttpResponse, Job, Refusal, Route, Web},
    setup::Setup,
    store::{Filter, Lease, Mail, MemoryStore, Posted, Pushed, SessionSummary, Space, StoreError},
};
use tenon_server::{Service, Worker};
use tokio::runtime::Runtime;

use crate::rig::*;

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
        Web::new()
            .route(Route::new("PUT", "/files/{*path}"), put)
            .route(Route::new("GET", "/broken"), async |_| panic!("on purpose"))
            .install(ext);
        Ok(())
    }
}

#[test]
fn a_rust_extensions_route_is_served_and_its_panic_is_contained() {
    let sandbox = Sandbox::new([]);
    let served = Served::of(Service::builder(
        sandbox.setup().also(|agent| agent.with(Shelf)),
    ));
    let admin = served.admin();
    admin.get("/api/ext/shelf/broken").refuses(502, "panicked");
    assert_eq!(
        admin.open("PUT", "/api/ext/shelf/files/a/b", "x").is(201),
        json!(["a/b"])
    );
}

fn worker(setup: Setup) -> (Runtime, Worker) {
    let runtime = Runtime::new().unwrap();
    let worker = runtime.block_on(Service::builder(setup).start_worker());
    (runtime, worker.unwrap())
}

#[test]
fn a_run_that_is_carried_elsewhere_is_told_whole_from_the_journal() {
    let sandbox = Sandbox::new([read_file("a"), Reply::pieces(["Not ", "there."])]);
    let (_elsewhere, worker) = worker(sandbox.setup());
    let served = Served::of(Service::builder(sandbox.setup()).carrier(worker));
    let admin = served.admin();
    let events = admin.streaming().say("s", "Read a").events();
    assert_eq!(
        types(&events),
        "run_start message usage step_start step_end tool_call tool_result \
         usage step_start text step_end run_end"
    );
    assert_eq!(shown(&events), "Not there.");
}

#[test]
fn a_worker_begins_no_run_without_the_servers_guards_and_the_message_is_kept() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    sandbox.write(
        ".tenon/extensions/careful.rhai",
        r#"on("tool_gate", |call| #{ deny: "no" });"#,
    );
    let (_elsewhere, worker) = worker(sandbox.setup());
    let served = Served::of(Service::builder(sandbox.setup().trust(true)).carrier(worker));
    let admin = served.admin();
    admin
        .say("s", "tea")
        .refuses(409, "lacks guards that the server has (`careful`)");
    assert_eq!(sandbox.server.request_count(), 0);
    sandbox.setup().project_at(&sandbox.work).trust().unwrap();
    let told = || shown(&admin.get("/api/sessions/s/events?follow=false").events());
    wait_until("the message is answered", || told() == "re: tea");
}

#[test]
fn a_worker_on_another_store_says_so() {
    let sandbox = Sandbox::new([]);
    let (_elsewhere, worker) = worker(sandbox.setup().save(false));
    let served = Served::of(Service::builder(sandbox.setup()).carrier(worker));
    let admin = served.admin();
    admin
        .say("s", "tea")
        .refuses(409, "give it the server's `store`");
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
                if self.is_down.load(Ordering::SeqCst) {
                    return Err(StoreError::Failed("it is down".into()));
                }
                self.store.$name($($arg),*).await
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
struct Unlucky(Arc<AtomicBool>, AtomicBool, Worker);

#[async_trait]
impl Carrier for Unlucky {
    async fn carry(&self, job: &Job) -> Result<(), Refusal> {
        self.0
            .store(self.1.swap(false, Ordering::SeqCst), Ordering::SeqCst);
        self.2.carry(job).await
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
    let (_elsewhere, worker) = worker(sandbox.setup().store(store.clone()));
    let carrier = Unlucky(is_down.clone(), true.into(), worker);
    let served = Served::of(Service::builder(sandbox.setup().store(store)).carrier(carrier));
    let admin = served.admin();
    admin.say("s", "tea").refuses(503, "it is down");
    admin.get("/api/sessions").refuses(503, "it is down");
    admin.get("/healthz").is(200);
    admin.get("/healthz?ready").is(503);
    is_down.store(false, Ordering::SeqCst);
    admin.get("/healthz?ready").is(200);
    assert_eq!(
        shown(&admin.get("/api/sessions/s/events").until("run_end")),
        "re: tea"
    );
}
