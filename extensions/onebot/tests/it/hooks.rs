use super::*;

/// The first script in the manual.
fn manuals_script() -> &'static str {
    let manual = include_str!("../../../../docs/chat.md");
    let (_, script) = manual.split_once("```rhai").unwrap();
    script.split_once("```").unwrap().0
}

#[test]
fn input_and_deliver_veto_silently() {
    let sandbox = parrot();
    sandbox.extension("rules.rhai", manuals_script());
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    bot.post(mention(ANN, "加微信"));
    bot.post(mention(ANN, "CONFIDENTIAL"));
    bot.post(mention(BOB, "hello"));
    assert_eq!(bot.said(), "re: hello");
    let history = sandbox.conversation();
    assert_eq!((history.len(), &*history[1].1), (3, "re: CONFIDENTIAL"));
}

#[test]
fn a_script_decides_what_is_answered_and_what_a_poke_gets() {
    let sandbox = parrot();
    sandbox.extension("rules.rhai", manuals_script());
    let questions = r#"on("should_respond", #{ priority: 1 }, |it| {
        if it.text.ends_with("?") && it.run.channel_message.sender.role == "member" { #{ respond: true } }
    });"#;
    sandbox.extension("questions.rhai", questions);
    // They load where there is no chat, too.
    let is_rules = |it: &tenon_core::ExtensionInfo| it.name == "rules" && it.enabled;
    assert!(sandbox.with_agent(async |agent| agent.extensions().iter().any(is_rules)));
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    let mut bot_events = server.bot_events();
    bot.post(with(mention(ANN, "here?"), json!({ "group_id": 30002 })));
    assert_eq!(
        bot_events.next("ignored")["conversation"],
        "onebot:20001:group:30002"
    );
    bot.post(group(ANN, "anyone?"));
    assert_eq!(bot.said(), "re: anyone?");
    bot.post(poke(ANN, BOT));
    assert_eq!(bot.said(), "别戳了。");
}

#[test]
#[ignore = "needs python3"]
fn a_process_does_too() {
    let sandbox = parrot();
    let manifest = "command = ['python3', 'main.py']\ntrust = 'intercept'";
    sandbox.extension("rules/extension.toml", manifest);
    let program = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        result = {"hooks": [{"point": "should_respond"}, {"point": "poke_reply"}]}
    elif request["method"] == "hook":
        event = request["params"]["event"]
        is_poke = request["params"]["point"] == "poke_reply"
        result = {"text": "Hi, " + event["user"]} if is_poke else {"respond": not event["respond"]}
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
    sandbox.extension("rules/main.py", program);
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    bot.post(mention(ANN, "one"));
    bot.post(group(ANN, "two"));
    assert_eq!(bot.said(), "re: two");
    bot.post(poke(ANN, BOT));
    assert_eq!(bot.said(), "Hi, qq:10001");
    assert_eq!(sandbox.conversation().len(), 1);
}

#[test]
fn what_input_redacts_is_stored_nowhere() {
    let sandbox = parrot();
    let script = r#"on("input", |it| #{ text: "hidden" });"#;
    sandbox.extension("hide.rhai", script);
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    bot.post(group(ANN, "[CQ:at,qq=20001]hunter2"));
    assert_eq!(bot.said(), "re: hidden");
    let stored = String::from_utf8_lossy(&all_bytes(&sandbox.home)).into_owned();
    assert!(stored.contains("re: hidden") && !stored.contains("hunter2"));
}

fn all_bytes(path: &std::path::Path) -> Vec<u8> {
    match std::fs::read_dir(path) {
        Ok(folder) => folder
            .flat_map(|it| all_bytes(&it.unwrap().path()))
            .collect(),
        Err(_) => std::fs::read(path).unwrap_or_default(),
    }
}
