//! Listing, searching and renaming sessions, and what they cost.

use crate::rig::*;

fn answering(text: &'static str) -> Sandbox {
    Sandbox::with(MockServer::answering(move |_| {
        Reply::text(text).usage(10, 1)
    }))
}

fn ids(client: &Client, query: &[(&str, &str)]) -> Value {
    let mut encoded = form_urlencoded::Serializer::new(String::new());
    let query = encoded.extend_pairs(query).finish();
    each(&client.get(&format!("/api/sessions?{query}")).is(200), "id")
}

fn rename(client: &Client, id: &str, title: &str) -> Response {
    let body = json!({ "title": title }).to_string();
    client.open("PATCH", &format!("/api/sessions/{id}"), &body)
}

#[test]
fn a_search_finds_a_users_own_sessions_by_any_of_their_words() {
    let sandbox = answering("Try the 龙井茶.");
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    for (session, text) in [
        ("a", "Plan"),
        ("a", "下周去杭州, by \"ÉCLAIR\" 100%"),
        ("b", "Other"),
    ] {
        ann.say(session, text).is(200);
    }
    served.user("bob").say("c", "杭州 too").is(200);
    for (words, expected) in [
        ("杭州", json!(["a"])),
        ("茶", json!(["b", "a"])),
        ("plan\u{3000}杭州 \"éclair\"", json!(["a"])),
        ("other 杭州", json!([])),
        ("%", json!(["a"])),
        ("_", json!([])),
        ("assistant", json!([])),
        ("\0", json!([])),
    ] {
        assert_eq!(ids(&ann, &[("q", words)]), expected, "{words}");
    }
    assert_eq!(ids(&served.admin(), &[("q", "杭州")]), json!(["c", "a"]));
    assert_eq!(
        ids(&ann, &[("q", "茶"), ("offset", "1"), ("limit", "1")]),
        json!(["a"])
    );
    assert_eq!(
        ann.get("/api/sessions?q=TRY").is(200)[0]["snippet"],
        "Try the 龙井茶."
    );
    ann.get("/api/sessions?user=bob").is(403);
    ann.get(&format!("/api/sessions?q={}", "a".repeat(201)))
        .refuses(400, "200");
}

#[test]
fn what_was_redacted_or_held_back_is_not_found() {
    let sandbox = answering("the plan is secret");
    sandbox.configure("[ext.redact]\npatterns = ['zq\\d+']");
    sandbox.extension(
        "editor.rhai",
        r#"on("deliver", |answer| #{ text: "no comment" });"#,
    );
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    ann.say("s", "My code is zq77").is(200);
    let renamed = rename(&ann, "s", "About zq78").is(200);
    assert!(!renamed.to_string().contains("zq78"), "{renamed}");
    for (word, count) in [("zq7", 0), ("plan", 0), ("comment", 1), ("about", 1)] {
        assert_eq!(
            ids(&ann, &[("q", word)]).as_array().unwrap().len(),
            count,
            "{word}"
        );
    }
}

#[test]
fn a_title_lasts_until_it_is_cleared_or_its_session_is_deleted() {
    let sandbox = answering("Yes.");
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let titles = || each(&ann.get("/api/sessions").is(200), "title");
    rename(&ann, "a", "Early").is(404);
    ann.say("a", "First").is(200);
    ann.say("b", "Second").is(200);
    rename(&served.user("bob"), "a", "Mine").is(404);
    rename(&ann, "a", &"长".repeat(201)).refuses(400, "200");
    assert_eq!(
        rename(&ann, "a", " 旅行\n计划 ").is(200)["title"],
        "旅行 计划"
    );
    assert_eq!(titles(), json!(["Second", "旅行 计划"]));
    ann.say("a", "More").is(200);
    assert_eq!(titles(), json!(["旅行 计划", "Second"]));
    assert_eq!(rename(&ann, "a", "").is(200)["title"], "First");
    rename(&ann, "b", "Old").is(200);
    ann.open("DELETE", "/api/sessions/b", "").is(204);
    ann.say("b", "New").is(200);
    assert_eq!(titles(), json!(["New", "First"]));
}

#[test]
fn a_users_page_has_their_own_sessions_whoever_else_is_busy_or_has_replied() {
    let sandbox = answering("Yes.");
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let ann = served.user("ann");
    let own = admin.get("/api/me").is(200);
    let own = own["user"].as_str().unwrap();
    admin.say("own", "Hi").is(200);
    for id in ["a", "b", "c", "d"] {
        ann.say(id, "Hi").is(200);
    }
    admin.say("a", "Hello").is(200);
    admin.say("b", "Hello").is(200);
    assert_eq!(
        ids(&admin, &[("user", own), ("limit", "1")]),
        json!(["own"])
    );
    assert_eq!(ids(&ann, &[("limit", "3")]), json!(["b", "a", "d"]));
    assert_eq!(
        ids(&admin, &[("user", "ann"), ("offset", "3")]),
        json!(["c"])
    );
    assert_eq!(ids(&ann, &[("limit", "0")]), json!([]));
    assert_eq!(admin.get("/api/sessions?limit=1").is(200)[0]["user"], "ann");
}

#[test]
fn the_bill_outlives_its_sessions_and_a_user_sees_only_their_own() {
    let sandbox = answering("Yes.");
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let ann = served.user("ann");
    ann.say("a", "Hi").is(200);
    served.user("bob").say("b", "Hi").is(200);
    let before = admin.get("/api/usage").is(200);
    ann.open("DELETE", "/api/sessions/a", "").is(204);
    assert_eq!(
        admin.get("/api/usage").is(200)["by_session"],
        before["by_session"]
    );
    for (query, calls) in [
        ("days=2", 2),
        ("user=ann", 1),
        ("model=none", 0),
        ("until=2001-01-01", 0),
    ] {
        let report = admin.get(&format!("/api/usage?{query}")).is(200);
        assert_eq!(report["total"]["calls"], calls, "{query}");
    }
    let csv = ann.get("/api/usage.csv").text();
    assert!(csv.contains("\"ann\"") && !csv.contains("bob"), "{csv}");
    ann.get("/api/usage.csv?user=bob").is(403);
    for wrong in [
        "days=0",
        "until=soon",
        "since=today&days=1",
        "since=2002-01-01&until=2001-01-01",
    ] {
        admin.get(&format!("/api/usage?{wrong}")).is(400);
    }
}
