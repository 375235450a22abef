use super::*;

#[test]
fn a_wrong_token_is_refused_and_the_right_one_works_in_a_header_or_the_query() {
    let sandbox = parrot();
    let server = serve(&sandbox, "");
    let id = ("X-Self-ID", "20001");
    let bearer = format!("Bearer {TOKEN}");
    let status =
        |query: &str, headers: &[_]| server.socket(&format!("{PATH}{query}"), headers).err();
    assert_eq!(status("", &[id]), Some(401));
    assert_eq!(status("?access_token=", &[id]), Some(403));
    for wrong in [&TOKEN[..TOKEN.len() - 1], ADMIN_TOKEN] {
        let wrong = format!("Bearer {wrong}");
        let refused = server.socket(PATH, &[id, ("Authorization", &wrong)]);
        assert_eq!(refused.err(), Some(403));
    }
    let right = ("Authorization", bearer.as_str());
    assert_eq!(status("", &[right]), Some(400));
    assert_eq!(
        status("", &[id, right, ("X-Client-Role", "Both")]),
        Some(400)
    );
    assert_eq!(server.socket("/ws", &[right]).err(), Some(401));
    let older = format!("Token {TOKEN}");
    assert_eq!(
        status("", &[("X-Self-ID", "7"), ("Authorization", &older)]),
        None
    );
    let bot = server.socket(&format!("{PATH}?access_token={TOKEN}"), &[id]);
    assert_eq!(Peer(bot.unwrap()).ask("hi"), "re: hi");
}

#[test]
fn no_bot_gets_in_without_a_configured_token() {
    let sandbox = parrot();
    let headers = [("X-Self-ID", "20001")];
    let server = Served::start(&sandbox);
    assert!(server.socket(PATH, &headers).is_err());
    drop(server);
    for table in ["", "access_token = ' '"] {
        sandbox.configure(&format!("[ext.onebot]\n{table}"));
        let serving = sandbox.tenon(&["serve", "--listen", "127.0.0.1:0"]);
        serving.exits(2).says("access_token");
    }

    sandbox.configure("[ext.onebot]\naccess_token_env = 'QQ_KEY'");
    sandbox.tenon(&["run", "hi"]).exits(0);
    let server = Served::start(&sandbox);
    assert_eq!(server.socket(PATH, &headers).err(), Some(503));
    wait_until("it warns", || server.log().contains("QQ_KEY is not set"));
    drop(server);
    let server = Served::start_with(&sandbox, |command| _ = command.env("QQ_KEY", TOKEN));
    assert_eq!(server.bot(BOT).ask("hi"), "re: hi");
}

#[test]
fn a_reconnect_gets_the_replies_that_were_due_and_repeats_no_run() {
    let sandbox = parrot();
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    let mut news = server.news();
    let first = private(ANN, "one");
    bot.post(&first);
    let unconfirmed = bot.call("send_private_msg");
    drop(bot);
    news.next("disconnected");
    let mut events = server.connect(BOT, "Event");
    events.post(private(ANN, "two"));
    assert!(sandbox.server.wait_for_requests(2, TIMEOUT));

    let mut bot = server.bot(BOT);
    bot.post(&first);
    assert_eq!(bot.confirm("send_private_msg"), unconfirmed["params"]);
    assert_eq!(bot.said(), "re: two");
    assert_eq!(bot.ask("three"), "re: three");
    assert_eq!(sandbox.server.request_count(), 3);
}

#[test]
fn a_run_that_a_crash_cut_off_is_answered_after_the_restart() {
    let sandbox = Sandbox::new([Reply::hang(), Reply::text("Back.")]);
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    bot.post(mention(ANN, "hi"));
    assert!(sandbox.server.wait_for_requests(1, TIMEOUT));
    drop(server);
    let server = serve(&sandbox, "");
    assert_eq!(server.bot(BOT).sent(), (GROUP, "Back.".into()));
}

#[test]
fn each_bot_answers_on_its_own_api_connection_from_its_own_session() {
    let sandbox = parrot();
    let server = serve(&sandbox, "");
    let mut events = server.connect(BOT, "Event");
    let mut api = server.connect(BOT, "API");
    let mut other = server.bot(OTHER_BOT);
    api.post(private(ANN, "not an event connection"));
    events.post(private(ANN, "one"));
    let params = json!({ "user_id": ANN, "message": [text("re: one")] });
    assert_eq!(api.confirm("send_private_msg"), params);
    other.post(with(private(ANN, "two"), json!({ "self_id": OTHER_BOT })));
    assert_eq!(other.said(), "re: two");
    assert_eq!(sandbox.conversation().len(), 1);
}

#[test]
fn answers_find_their_calls_by_echo_in_any_order() {
    let sandbox = parrot();
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    bot.post(mention(ANN, "in the group"));
    let in_group = bot.call("send_group_msg");
    assert_eq!(bot.ask("in private"), "re: in private");
    // As when the quoted message was recalled.
    bot.refuse(&in_group);
    let again = bot.confirm("send_group_msg");
    assert_eq!(again["message"], json!([text("re: in the group")]));
}

#[test]
fn a_call_that_gets_no_answer_is_reported_and_not_repeated() {
    let sandbox = parrot();
    let server = serve(&sandbox, "timeout = '50ms'");
    let mut bot = server.bot(BOT);
    let mut news = server.news();
    bot.post(private(ANN, "one"));
    let late = bot.call("send_private_msg");
    let error = "send_private_msg got no answer in time";
    assert_eq!(news.next("failed")["error"], error);
    bot.answer(&late, json!({ "message_id": 1 }));
    assert_eq!(bot.ask("two"), "re: two");
}

#[test]
fn a_reload_keeps_the_connection_until_the_token_changes() {
    let sandbox = parrot();
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    assert_eq!(bot.ask("one"), "re: one");
    configure(&sandbox, "[ext.chat]\nlanguage = 'zh'");
    assert!(bot.ask("/session").starts_with("用法"));
    assert_eq!(bot.ask("two"), "re: two");
    sandbox.configure("[ext.onebot]\naccess_token = 'another'");
    bot.post(group(ANN, "anything"));
    assert_eq!(bot.read(), None);
}
