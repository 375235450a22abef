//! Damaged rows, in either database.

use std::sync::Arc;

use parking_lot::Mutex;
use tenon_core::{
    BoxError, Error, Extension, Followed, Installer, Scope, Store,
    store::{Damage, Filter, Space, StoreError},
    testing::Turn,
};

use crate::support::{Scratch, agent, converse, deploy, mail, session_ids};

/// Notes which sessions it is given entries of.
struct Auditor(Arc<Mutex<Vec<String>>>);

impl Extension for Auditor {
    fn name(&self) -> &str {
        "audit"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.follow(move |followed: Followed| {
            self.0.lock().push(followed.session);
            async { Ok(()) }
        });
        Ok(())
    }
}

pub async fn check_digests_are_made_again(store: Arc<dyn Store>, sql: impl Fn(&str)) {
    converse(&store, "done", Turn::text("Hi.")).await;
    converse(&store, "waiting", deploy()).await;
    let all = Filter::default();
    let before = store.sessions(&all).await.unwrap();
    let approval = &before[0].digest.approvals[0];

    sql("UPDATE digests SET digest = '{x'");
    assert_eq!(store.sessions(&all).await.unwrap(), before);
    assert_eq!(store.find_damage().await.unwrap(), []);

    sql("UPDATE digests SET digest = '[1]' WHERE session = 'done';
         DELETE FROM digests WHERE session = 'waiting'; DELETE FROM approvals");
    let found = store.find_damage().await.unwrap();
    for id in ["done", "waiting"] {
        assert!(
            found.contains(&Damage::MendedDigest(id.into())),
            "{found:?}"
        );
    }
    assert_eq!(store.sessions(&all).await.unwrap(), before);
    let found = store.approval(&approval.id).await.unwrap();
    assert_eq!(found.as_ref(), Some(approval));

    sql("DELETE FROM approvals");
    let mended = Damage::MendedDigest("waiting".into());
    assert_eq!(store.find_damage().await.unwrap(), [mended]);
    assert!(store.approval(&approval.id).await.unwrap().is_some());
}

pub async fn check_sums_and_state(store: Arc<dyn Store>, sql: impl Fn(&str)) {
    for id in ["one", "two"] {
        converse(&store, id, Turn::text("Hi.").and(Turn::usage(30, 4))).await;
    }
    let ledger = store.ledger().unwrap();
    let sums = async || {
        let of_user = ledger.sum_of_user("user").await.unwrap();
        [of_user, ledger.sum_in(0..u64::MAX).await.unwrap()]
    };
    let before = sums().await;
    assert_eq!(before.map(|sum| sum.tokens), [68, 68]);
    for damage in [
        "DELETE FROM ledger_sums",
        "UPDATE ledger_sums SET tokens = tokens + 1 WHERE quarter = -1",
        "UPDATE ledger_sums SET cost = 0.01 WHERE quarter > 0",
    ] {
        sql(damage);
        assert_eq!(store.find_damage().await.unwrap(), [Damage::MendedSums]);
        assert_eq!(sums().await, before);
    }

    let space = Space::new(Scope::User, "ann", "notes");
    for (key, value) in [("bad", "{x"), ("good", "{}")] {
        let stored = store.swap_state(&space, key, None, Some(value));
        assert!(stored.await.unwrap());
    }
    store.rename("one", Some("No JSON")).await.unwrap();
    let key = "bad".into();
    let found = store.find_damage().await.unwrap();
    assert_eq!(found, [Damage::State { space, key }]);
}

pub async fn check_damage_stays_in_its_session(store: Arc<dyn Store>, sql: impl Fn(&str)) {
    for id in ["cut", "garbled", "holed", "mail", "whole"] {
        converse(&store, id, deploy()).await;
    }
    store.push("mail", &mail("a"), None).await.unwrap();
    sql("DELETE FROM entries WHERE session = 'cut' AND position > 2;
         UPDATE entries SET record = '{x' WHERE session = 'garbled' AND position = 2;
         UPDATE digests SET digest = '{x' WHERE session = 'garbled';
         DELETE FROM entries WHERE session = 'holed' AND position = 2;
         UPDATE inbox SET mail = '{x' WHERE session = 'mail'");
    assert_eq!(session_ids(&*store).await.len(), 5);
    let waiting = store.approvals(&Filter::default()).await.unwrap();
    assert!(waiting.iter().any(|request| request.session == "whole"));

    let found = format!("{:?}", store.find_damage().await.unwrap());
    for what in [
        "entry 3 of session `cut` is missing",
        "entry 2 of session `garbled` is damaged",
        "entry 2 of session `holed` is missing",
        "of session `mail` is damaged",
    ] {
        assert!(found.contains(what), "{found}");
    }
    assert!(!found.contains("whole"), "{found}");

    let followed = Arc::default();
    let agent = agent(&store, []).with(Auditor(Arc::clone(&followed)));
    let agent = agent.build().unwrap();
    for id in ["cut", "garbled"] {
        let listed = store.session(id).await.unwrap().unwrap();
        let session = agent.session(id);
        for run in [session.run("Again."), session.resume_at(listed.position)] {
            let refused = run.await.unwrap_err();
            assert!(matches!(refused, Error::Store(StoreError::Damaged(_))));
        }
    }
    for id in ["cut", "garbled", "holed", "mail"] {
        agent.session(id).delete().await.unwrap();
    }
    agent.shutdown().await;
    assert!(followed.lock().contains(&"whole".to_owned()));
    assert_eq!(session_ids(&*store).await, ["whole"]);
    assert_eq!(store.find_damage().await.unwrap(), []);
}

#[tokio::test]
async fn a_damaged_or_missing_digest_is_made_again_from_its_journal() {
    let scratch = Scratch::new();
    let sql = |sql: &str| scratch.sql().execute_batch(sql).unwrap();
    check_digests_are_made_again(Arc::new(scratch.open()), sql).await;
}

#[tokio::test]
async fn a_damaged_session_is_named_spoils_no_other_and_can_be_deleted() {
    let scratch = Scratch::new();
    let sql = |sql: &str| scratch.sql().execute_batch(sql).unwrap();
    check_damage_stays_in_its_session(Arc::new(scratch.open()), sql).await;
}

#[tokio::test]
async fn wrong_sums_are_made_again_and_damaged_state_is_named() {
    let scratch = Scratch::new();
    let sql = |sql: &str| scratch.sql().execute_batch(sql).unwrap();
    check_sums_and_state(Arc::new(scratch.open()), sql).await;
}

#[tokio::test]
async fn bytes_that_are_no_text_are_damage_like_any_other() {
    let scratch = Scratch::new();
    let store: Arc<dyn Store> = Arc::new(scratch.open());
    converse(&store, "s", Turn::text("Hi.")).await;
    store.rename("s", Some("Title")).await.unwrap();
    let damage = "UPDATE entries SET record = CAST(x'ff' AS TEXT) WHERE position = 2;
                  UPDATE digests SET digest = CAST(x'ff' AS TEXT);
                  UPDATE ledger SET model = CAST(x'ff' AS TEXT);
                  UPDATE state SET value = CAST(x'ff' AS TEXT)";
    scratch.sql().execute_batch(damage).unwrap();
    assert_eq!(session_ids(&*store).await, ["s"]);
    let ledger = store.ledger().unwrap();
    assert_eq!(ledger.list(&Default::default()).await.unwrap().len(), 1);
    let read = store.read("s", 0).await;
    assert!(matches!(read, Err(StoreError::Damaged(_))), "{read:?}");
}

#[tokio::test]
async fn a_damaged_page_is_found() {
    let scratch = Scratch::new();
    drop(scratch.open());
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'ledger_by_user'";
    let page: u32 = scratch.sql().query_row(root, [], |row| row.get(0)).unwrap();
    let mut bytes = std::fs::read(&scratch.path).unwrap();
    bytes[(page as usize - 1) * 4096..][..4096].fill(7);
    std::fs::write(&scratch.path, bytes).unwrap();
    let store: Arc<dyn Store> = Arc::new(scratch.open());
    let found = store.find_damage().await.unwrap();
    assert!(matches!(found[..], [Damage::Database(_)]), "{found:?}");
}
