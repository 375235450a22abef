//! Budgets and reports with a store's ledger, and without one.

use std::sync::Arc;

use serde_json::json;
use tenon_core::{
    Outcome, Scope, Store, async_trait,
    journal::Entry,
    store::{Filter, Lease, Mail, MemoryStore, Posted, Pushed, SessionSummary, Space, StoreError},
    testing::{Turn, check_store},
};

use crate::{
    budget::{agent, ask, repeating, report, store},
    support::reason,
};

/// A store with only the methods that it must have.
#[derive(Clone, Default)]
struct Minimal(MemoryStore);

macro_rules! forward {
    ($($name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {
        #[async_trait]
        impl Store for Minimal {$(
            async fn $name(&self, $($arg: $type),*) -> Result<$result, StoreError> {
                self.0.$name($($arg),*).await
            }
        )*}
    };
}

forward! {
    lease(id: &str) -> Box<dyn Lease>;
    revoke(id: &str) -> ();
    read(id: &str, after: u64) -> Vec<Entry>;
    push(id: &str, mail: &Mail, key: Option<&str>) -> Pushed;
    inbox(id: &str, after: u64) -> Vec<Posted>;
    sessions(filter: &Filter) -> Vec<SessionSummary>;
    delete(id: &str) -> ();
    state(space: &Space, key: &str) -> Option<String>;
    swap_state(space: &Space, key: &str, old: Option<&str>, new: Option<&str>) -> bool;
    state_keys(space: &Space) -> Vec<String>;
}

#[tokio::test]
async fn a_store_with_no_ledger_keeps_the_contract_and_its_budgets_hold() {
    let minimal = Minimal::default();
    check_store(minimal.clone(), minimal).await.unwrap();
    for key in ["per_user", "per_day"] {
        let model = repeating(Turn::text("Hi."));
        let store: Arc<dyn Store> = Arc::new(Minimal::default());
        ask(agent(&model, &store, json!({})), "before", "ann").await;
        for _ in 0..4 {
            ask(agent(&model, &store, json!({ key: 0.3 })), "s", "ann").await;
            store.delete("s").await.unwrap();
        }
        assert_eq!(model.requests().len(), 3, "{key}");
        assert_eq!(report(&store).await.sessions["before"].calls, 1);
    }
}

#[tokio::test]
async fn what_was_spent_and_deleted_while_no_limit_was_set_counts() {
    for key in ["per_user", "per_day"] {
        for limit in [json!(0.3), json!({ "calls": 3 }), json!({ "tokens": 3300 })] {
            let model = repeating(Turn::text("Hi."));
            let store = store();
            for is_limited in [true, false, true, true] {
                let limits = json!({ key: is_limited.then_some(&limit) });
                ask(agent(&model, &store, limits), "s", "ann").await;
                store.delete("s").await.unwrap();
            }
            assert_eq!(model.requests().len(), 3, "{key} = {limit}");
        }
    }
}

#[tokio::test]
async fn a_sum_from_before_the_ledger_is_carried_on_and_not_doubled() {
    let model = repeating(Turn::text("Hi."));
    let store = store();
    ask(agent(&model, &store, json!({})), "kept", "ann").await;
    // That call, and two in sessions that were deleted before there was a ledger.
    let sum = json!({ "money": 0.3, "tokens": 3300, "calls": 3 }).to_string();
    let space = Space::new(Scope::User, "ann", "budget");
    store
        .swap_state(&space, "spent", None, Some(&sum))
        .await
        .unwrap();
    let limited = || agent(&model, &store, json!({ "per_user": 0.5 }));
    for _ in 0..2 {
        assert_eq!(ask(limited(), "s", "ann").await.outcome, Outcome::Done);
    }
    assert!(reason(&ask(limited(), "s", "ann").await).contains("0.5000 of 0.5000"));
}

#[tokio::test]
async fn a_guess_counts_against_a_days_budget_and_is_not_in_the_bill() {
    let model = tenon_core::testing::ScriptedModel::from_fn(|_| Turn::text("Hello."));
    let store = store();
    let limited = || agent(&model, &store, json!({ "per_day": { "tokens": 1 } }));
    assert_eq!(ask(limited(), "a", "ann").await.outcome, Outcome::Done);
    assert_eq!(ask(limited(), "b", "bob").await.outcome, Outcome::Stopped);
    let total = report(&store).await.total;
    assert_eq!((total.tokens(), total.uncounted), (0, 1));
}

#[tokio::test]
async fn a_session_that_is_not_stored_is_billed_once_and_leaves_no_id() {
    for limits in [json!({}), json!({ "per_user": 9, "per_day": 9 })] {
        let model = repeating(Turn::text("Hi."));
        let store = store();
        let lasting = store.clone();
        let memory = MemoryStore::in_place_of(move || Ok(lasting.clone())).billing_lasting();
        ask(
            agent(&model, &(Arc::new(memory) as _), limits),
            "private",
            "ann",
        )
        .await;
        let report = report(&store).await;
        assert_eq!((report.total.calls, report.sessions[""].calls), (1, 1));
    }
}
