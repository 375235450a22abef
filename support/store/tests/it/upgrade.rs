//! From format 1 to format 2.

use serde_json::{Value, json};
use tenon_core::{
    Store,
    store::{Filter, SpendingFilter},
};

use crate::support::Scratch;

/// A call of 110 tokens that cost 0.25.
pub fn usage(user: &str) -> Value {
    json!({
        "type": "usage", "model": "main", "provider": "p", "name": "n", "purpose": "step",
        "user": user, "usage": { "input": 100, "output": 10 }, "cost": 0.25, "millis": 1,
    })
}

/// Rows of format 1, for either database. `name` writes a name as SQL.
pub fn old_rows(name: fn(&str) -> String) -> String {
    let mut sql = String::new();
    let own = |user: &str| json!({ "user": user }).to_string();
    let child = |parent: &str| json!({ "user": "ann", "parent": parent }).to_string();
    let child_usage =
        json!({ "type": "child_usage", "session": "child:1", "usage": { "input": 100 } });
    let fork = json!({ "type": "fork", "from": "a", "messages": [] });
    let call = |user| usage(user).to_string();
    let sessions = [
        (
            "a",
            "ann",
            own("ann"),
            vec![call("ann"), child_usage.to_string()],
        ),
        ("child:1", "ann", child("a"), vec![call("ann")]),
        ("child:2", "ann", child("child:1"), vec![call("ann")]),
        ("fork", "ann", own("ann"), vec![fork.to_string()]),
        (
            "damaged",
            "bob",
            r#"{x"parent":"#.into(),
            vec!["{x".into(), r#"{"type":"usage",x"#.into(), call("bob")],
        ),
    ];
    for (tick, (id, user, digest, records)) in sessions.into_iter().enumerate() {
        let id = name(id);
        let user = name(user);
        let length = records.len();
        sql += &format!(
            "INSERT INTO sessions VALUES ({id}, 1, 5, {tick}, {length});
             INSERT INTO digests VALUES ({id}, {user}, NULL, false, false, '{digest}');"
        );
        for (position, record) in (1..).zip(records) {
            sql += &format!("INSERT INTO entries VALUES ({id}, {position}, 1, '{record}');");
        }
    }
    let note = json!({ "type": "note", "records": [usage("ann"), usage("ann")] });
    let id = name("a");
    sql + &format!("INSERT INTO inbox VALUES ({id}, 1, '{note}'), ({id}, 2, '{{x');")
}

/// What [`old_rows`] must come to.
pub async fn assert_upgraded(store: &dyn Store) {
    let ledger = store.ledger().unwrap();
    let spent = ledger.list(&SpendingFilter::default()).await.unwrap();
    let mut spent = Vec::from_iter(spent.iter().map(|it| (&*it.session, it.total.calls)));
    spent.sort_unstable();
    assert_eq!(spent, [("a", 5), ("damaged", 1)]);
    let ann = ledger.sum_of_user("ann").await.unwrap();
    assert_eq!((ann.calls, ann.tokens, ann.cost), (5, 550, 1.25));
    let mut filter = Filter::default();
    filter.user = Some("ann".into());
    filter.limit = Some(2);
    let listed = store.sessions(&filter).await.unwrap();
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| &*it.id)),
        ["fork", "child:2"]
    );
}

pub fn format_1(rows: &str) -> Scratch {
    let scratch = Scratch::new();
    let tables = include_str!("../../src/sqlite/format_1.sql");
    let id = i32::from_be_bytes(*b"Tnon");
    let sql = format!("{tables}; PRAGMA application_id = {id}; PRAGMA user_version = 1; {rows}");
    scratch.sql().execute_batch(&sql).unwrap();
    scratch
}

pub fn old_file() -> Scratch {
    format_1(&old_rows(|name| format!("'{name}'")))
}

#[tokio::test]
async fn the_ledger_gets_each_call_once_despite_damaged_rows() {
    let scratch = old_file();
    let not_utf8 = "INSERT INTO entries VALUES ('damaged', 4, 1, CAST(x'ff00' AS TEXT))";
    scratch.sql().execute(not_utf8, []).unwrap();
    for _ in 0..2 {
        assert_upgraded(&scratch.open()).await;
    }
}
