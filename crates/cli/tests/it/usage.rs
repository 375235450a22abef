use crate::support::*;

/// With it, 1,000 tokens in and 100 out cost 0.1.
const PRICE: &str = "price = { input = 50.0, output = 500.0 }\n";

fn always(reply: Reply, config: &str) -> Sandbox {
    let sandbox = Sandbox::with(MockServer::answering(move |_| reply.clone()));
    sandbox.configure(config);
    sandbox
}

fn hello() -> Reply {
    Reply::text("Hello.").usage(1000, 100)
}

fn ask(sandbox: &Sandbox, session: &str) -> Ran {
    sandbox.tenon(&["run", "--session", session, "Hi"])
}

fn by(sandbox: &Sandbox, what: &str) -> Value {
    sandbox
        .tenon(&["usage", "--by", what, "--json"])
        .exits(0)
        .json()
}

#[test]
fn usage_is_shown_by_day_model_session_and_user_at_the_price_of_the_time() {
    let sandbox = always(hello(), PRICE);
    sandbox.tenon(&["usage"]).exits(0).says("No model calls");
    assert_eq!(by(&sandbox, "day"), json!([]));
    for session in ["a", "a", "会话"] {
        ask(&sandbox, session).exits(0);
    }
    sandbox.configure("price = { input = 1.0, output = 1.0 }");
    let expected = json!([{
        "model": "main", "calls": 3, "input": 3000, "output": 300, "cache_read": null,
        "cache_write": null, "cost": 0.3, "partial": false, "uncounted": 0, "unpriced": 0,
    }]);
    assert_eq!(by(&sandbox, "model"), expected);
    let all = sandbox.tenon(&["usage", "--json"]).json();
    assert_eq!(
        (&all["by_model"], &all["total"]["cost"]),
        (&expected, &json!(0.3))
    );

    let shown = sandbox.tenon(&["usage"]).exits(0).stdout;
    let sessions = "SESSION  CALLS  INPUT  OUTPUT  CACHE READ  CACHE WRITE  COST\n\
                    a        2      2000   200     -           -            0.2000\n\
                    会话     1      1000   100     -           -            0.1000\n";
    for text in [
        "DAY ",
        "\nMODEL ",
        sessions,
        "\nUSER ",
        "tokens 3300, cost 0.3000\n",
    ] {
        assert!(shown.contains(text), "{shown}");
    }
}

#[test]
fn a_missing_price_or_count_shows_as_unknown() {
    let sandbox = Sandbox::new([hello(), hello(), Reply::text("Hello.")]);
    ask(&sandbox, "unpriced").exits(0);
    sandbox.configure(PRICE);
    ask(&sandbox, "known").exits(0);
    ask(&sandbox, "uncounted").exits(0);
    let rows = by(&sandbox, "session");
    let costs = [0, 1, 2].map(|row| rows[row]["cost"].as_f64());
    assert_eq!(
        (costs, &rows[1]["input"]),
        ([Some(0.1), None, None], &Value::Null)
    );
    let shown = sandbox.tenon(&["usage"]).stdout;
    assert!(
        shown.contains("cost 0.1000 + unknown\nThis is partial"),
        "{shown}"
    );
    assert!(!shown.contains("0.0000"), "{shown}");
}

#[test]
fn since_takes_a_date_and_refuses_anything_else() {
    let sandbox = always(hello(), PRICE);
    ask(&sandbox, "s").exits(0);
    let day = by(&sandbox, "day")[0]["day"].as_str().unwrap().to_owned();
    let since = |date: &str| sandbox.tenon(&["usage", "--json", "--since", date]);
    assert_eq!(since(&day).json()["total"]["calls"], 1);
    assert_eq!(since("2999-01-01").json()["total"]["calls"], 0);
    for wrong in ["2026-02-30", "26-01-31", "soon"] {
        since(wrong).refuses(&[wrong, "2026-01-31"]);
    }
}

#[test]
fn a_fallbacks_request_is_priced_by_the_fallback() {
    let backup = MockServer::script([hello()]);
    let config = format!(
        "price = {{ input = 1.0, output = 1.0 }}\nfallback = [\"backup\"]\n\
         [models.backup]\nbase_url = \"{}\"\nname = \"other\"\n{PRICE}",
        backup.base_url()
    );
    let sandbox = always(Reply::error(401, "bad key"), &config);
    ask(&sandbox, "s").exits(0);
    let rows = by(&sandbox, "model");
    let costs = [0, 1].map(|row| (rows[row]["model"].as_str(), rows[row]["cost"].as_f64()));
    assert_eq!(
        costs,
        [(Some("backup"), Some(0.1)), (Some("main"), Some(0.0))]
    );
}

#[test]
fn a_runs_budget_holds_across_an_approval_in_another_process() {
    let config = format!("{PRICE}[ext.budget]\nper_run = 0.2\n[ext.permissions]\nask = ['bash']");
    let sandbox = always(bash("echo x >> log").usage(1000, 100), &config);
    ask(&sandbox, "s").exits(3);
    let approve = || {
        let waiting = sandbox.tenon(&["approvals", "--json"]).json();
        sandbox.tenon(&["approve", waiting[0]["id"].as_str().unwrap()])
    };
    approve().exits(3);
    approve()
        .exits(4)
        .says("0.2000 of 0.2000 spent (ext.budget.per_run)");
    assert_eq!(sandbox.server.request_count(), 2);
}

#[test]
fn what_a_killed_process_spent_still_counts() {
    let sandbox = Sandbox::new([read_file("none").usage(1000, 100), Reply::hang()]);
    sandbox.configure(&format!(
        "{PRICE}[ext.budget]\nper_user = 5\nper_day = {{ calls = 2 }}"
    ));
    let mut child = sandbox.command(&["run", "Hi"]).spawn().unwrap();
    assert!(sandbox.server.wait_for_requests(2, PATIENCE));
    child.kill().unwrap();
    child.wait().unwrap();
    ask(&sandbox, "next").exits(4).says("2 of 2 calls");
    sandbox.configure(&format!("{PRICE}[ext.budget]\nper_user = 0.1"));
    ask(&sandbox, "next").exits(4).says("0.1000 of 0.1000");
}

#[test]
fn processes_side_by_side_share_one_limit() {
    let sandbox = always(hello(), "[ext.budget]\nper_day = { calls = 3 }");
    let start = |_| sandbox.command(&["run", "Hi"]).spawn().unwrap();
    let mut codes = [(); 6].map(start).map(|child| finish(child).code.unwrap());
    codes.sort_unstable();
    assert_eq!(
        (codes, sandbox.server.request_count()),
        ([0, 0, 0, 4, 4, 4], 3)
    );
}

#[test]
fn a_wrong_limit_or_a_missing_price_is_explained() {
    let sandbox = always(hello(), "[ext.budget]\nper_run = { token = 5 }");
    ask(&sandbox, "s").refuses(&["config.toml:7", "`tokens`"]);
    sandbox.configure("[ext.budget]\nper_run = 2.50");
    ask(&sandbox, "s")
        .exits(4)
        .says("the price of model `main` is unknown");
    assert_eq!(sandbox.server.request_count(), 0);
}

#[test]
fn a_run_that_is_not_saved_is_counted_and_leaves_no_session() {
    for key in ["per_day", "per_user"] {
        let sandbox = always(hello(), &format!("[ext.budget]\n{key} = {{ calls = 2 }}"));
        let unsaved = || sandbox.tenon(&["run", "--no-save", "My private question"]);
        unsaved().exits(0);
        unsaved().exits(0);
        unsaved().exits(4).says("2 of 2 calls");
        assert_eq!(sandbox.tenon(&["sessions", "--json"]).json(), json!([]));
        ask(&sandbox, "saved").exits(4).says("2 of 2 calls");
        assert_eq!(sandbox.server.request_count(), 2);
    }
}

#[test]
fn deleted_and_unsaved_sessions_stay_in_the_bill_and_in_its_csv() {
    let sandbox = always(hello(), PRICE);
    ask(&sandbox, "007").exits(0);
    sandbox.tenon(&["sessions", "delete", "007"]).exits(0);
    sandbox.tenon(&["run", "--no-save", "Hi"]).exits(0);
    let csv = sandbox.tenon(&["usage", "--csv"]).exits(0).stdout;
    for session in ["", "'007"] {
        let row = format!(",\"local\",\"main\",\"{session}\",1,1000,100,,,0.1,false\r\n");
        assert!(csv.contains(&row), "{csv}");
    }
}

#[test]
fn a_range_is_of_local_days_in_any_zone() {
    let sandbox = always(hello(), PRICE);
    ask(&sandbox, "s").exits(0);
    for zone in ["<+14>-14", "<+0545>-5:45", "<-12>12"] {
        let usage = |flags: &[&str]| {
            let args = [&["usage", "--json"], flags].concat();
            ran(sandbox.command(&args).env("TZ", zone)).exits(0).json()
        };
        let all = usage(&[]);
        let day: chrono::NaiveDate = all["by_day"][0]["day"].as_str().unwrap().parse().unwrap();
        let [before, day, after] =
            [day.pred_opt(), Some(day), day.succ_opt()].map(|day| day.unwrap().to_string());
        assert_eq!(
            usage(&["--since", &day, "--until", &day])["total"]["calls"],
            1
        );
        assert_eq!(usage(&["--until", &before])["total"]["calls"], 0);
        assert_eq!(usage(&["--since", &after])["total"]["calls"], 0);
    }
}
