use super::*;

#[test]
fn a_mention_is_answered_and_an_ignored_message_is_kept_without_a_session() {
    let sandbox = Sandbox::new([
        Reply::call("read_context", json!({})),
        Reply::text("七点。"),
    ]);
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    let mut bot_events = server.bot_events();
    bot.post(group(BOB, "[CQ:at,qq=all]今晚七点开会"));
    assert_eq!(bot_events.next("ignored")["user"], "qq:10002");
    assert_eq!(server.admin().get("/api/sessions").is(200), json!([]));

    let mention = group(ANN, "[CQ:at,qq=20001] 几点开会？");
    let id = mention["message_id"].to_string();
    bot.post(mention);
    let message = [segment("reply", json!({ "id": id })), text("七点。")];
    let params = json!({ "group_id": GROUP, "message": message });
    assert_eq!(bot.confirm("send_group_msg"), params);
    let info = r#"<chat_info>{"from":{"id":"qq:10001","name":"card-10001"}}</chat_info>"#;
    assert_eq!(
        sandbox.conversation()[0].1,
        format!("几点开会？\n\n\n{info}")
    );
    let kept =
        r#"{"minutes_ago":0,"id":"qq:10002","name":"card-10002","text":"@all 今晚七点开会"}"#;
    assert_eq!(sandbox.results(), [kept]);

    let session = "onebot:20001:group:30001:1";
    let explained = explain(&sandbox, session);
    assert!(explained.contains("chat"), "{explained}");
    sandbox.replays(session);
}

#[test]
fn a_poke_of_the_bot_gets_a_short_answer_and_no_model() {
    let sandbox = parrot();
    let server = serve(&sandbox, "[ext.chat]\nlanguage = 'zh'");
    let mut bot = server.bot(BOT);
    bot.post(poke(BOB, ANN));
    bot.post(poke(BOT, BOT));
    bot.post(poke(ANN, BOT));
    let params = json!({ "group_id": GROUP, "message": [text("我在。")] });
    assert_eq!(bot.confirm("send_group_msg"), params);
    bot.post(group(ANN, "/session list"));
    assert_eq!(bot.said(), "还没有会话。");
    assert_eq!(sandbox.server.request_count(), 0);
}

#[test]
fn nothing_but_a_persons_message_reaches_the_model() {
    let sandbox = parrot();
    let server = serve(&sandbox, "[ext.chat]\nkeywords = ['tenon']");
    let mut bot = server.bot(BOT);
    let mut other = server.bot(OTHER_BOT);
    other.post(with(
        private(ANN, "/session"),
        json!({ "self_id": OTHER_BOT }),
    ));
    other.said();
    let event = |more| with(group(ANN, "tenon"), more);
    for odd in [
        group(BOT, "tenon"),
        group(OTHER_BOT, "tenon"),
        event(json!({ "post_type": "message_sent" })),
        event(json!({ "sub_type": "notice" })),
        event(json!({ "self_id": OTHER_BOT })),
        event(json!({ "group_id": "../1" })),
        event(json!({ "message": 7 })),
        json!({ "time": 1, "self_id": BOT, "post_type": "meta_event", "meta_event_type": "heartbeat" }),
        json!({ "status": "ok", "retcode": 0, "data": null, "echo": { "not": "ours" } }),
        json!([1, 2]),
    ] {
        bot.post(odd);
    }
    bot.post("{ not JSON");
    bot.post(event(json!({ "message": "hi Tenon", "user_id": "10001" })));
    assert_eq!(bot.said(), "re: hi Tenon");
    assert_eq!(sandbox.conversation().len(), 1);
}

#[test]
fn the_session_commands_compact_renew_and_list() {
    let replies = ["Noted.", "The port is 8080.", "8080.", "Hello."].map(Reply::text);
    let sandbox = Sandbox::new(replies);
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    assert_eq!(bot.ask("/session compact"), "Nothing was compacted.");
    bot.ask("We use port 8080.");
    assert_eq!(bot.ask("/session compact"), "The session was compacted.");
    bot.ask("Which port?");
    assert!(sandbox.conversation()[0].1.contains("The port is 8080."));
    bot.ask("/session new");
    bot.ask("Hi.");
    assert_eq!(sandbox.conversation(), [("user".into(), "Hi.".into())]);
    let list = "#2 (current) Hi.\n#1 (archived) We use port 8080.";
    assert_eq!(bot.ask("/session list"), list);
}

#[test]
fn quotas_kept_messages_and_seen_events_outlast_a_restart() {
    let sandbox = Sandbox::new([
        Reply::text("One."),
        Reply::call("read_context", json!({})),
        Reply::text("Two."),
    ]);
    let config = "[ext.chat.quota]\nuser_messages = 1";
    let first = mention(ANN, "one");
    let server = serve(&sandbox, config);
    let mut bot = server.bot(BOT);
    let mut bot_events = server.bot_events();
    bot.post(group(BOB, "before the restart"));
    bot.post(&first);
    bot.said();
    bot_events.next("sent");
    server.stop();

    let server = serve(&sandbox, config);
    let mut bot = server.bot(BOT);
    bot.post(&first);
    bot.post(mention(BOB, "two"));
    assert_eq!(bot.said_after("One."), "Two.");
    assert!(sandbox.results()[0].contains("before the restart"));
    assert!(bot.ask("more").starts_with("You have used up your quota"));
}
