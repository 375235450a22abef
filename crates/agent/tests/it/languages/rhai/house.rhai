on("input", |message| {
    if message.run.user == "bot" { return #{ ignore: true }; }
    switch message.text {
        "ping" => #{ answer: "pong" },
        "spam" => #{ reject: "no spam" },
        "shout 你好 world" => #{ text: message.text.sub_string(6).to_upper() },
        "with notes" => #{ attachments: message.attachments + [#{ type: "text", text: "No notes." }] },
    }
});

on("context", |step| {
    if step.input == "brief me" {
        let facts = if step.first { ["The sky is blue."] } else { [] };
        #{ instructions: "Be brief.", attach: facts, notes: [`Step ${step.run.step}.`] }
    }
});

on("request", |request| {
    let latest = request.messages[-1];
    switch text_of(latest) {
        "use backup" => #{
            model: "backup",
            instructions: request.instructions + " Take care.",
            options: #{ temperature: 0.5 },
            hide_tools: ["dep*"],
            defer_tools: ["grep"],
            relay: "call_tool",
        },
        "forget" => #{ messages: [latest] },
        "cached" => #{ respond: "from the cache" },
        "halt" => #{ stop: "not today" },
    }
});

on("chunk", |piece| {
    let text = piece.text.replace("darn", "****");
    let hold = text.regex_find("(d|da|dar)$") ?? "";
    if piece.kind == "text" && (text != piece.text || hold != "") {
        #{ text: text.sub_string(0, text.len() - hold.len()), hold: hold }
    }
});

on("response", |message| {
    if message.reasoning != "" {
        #{ text: message.text.replace("color", "colour"), reasoning: "(private)" }
    }
});

on("model_failed", |failure| switch failure.error.kind {
    "rate_limit" => #{ retry_ms: failure.attempt },
    "auth" => #{ model: "backup" },
    "quota" => #{ note: "top it up" },
});

on("charge", |charge| {
    let spent = charge.usage.output ?? 0;
    if spent > 0 { record("spent", spent); }
});

on("tool_args", |call| if call.args.target == "prod" { #{ args: #{ target: "production" } } });

on("tool_gate", |call| switch call.args.target ?? "" {
    "production" | "staging" | "legacy" => #{ ask: "it is shared" },
    "vault" => #{ ask: "it has keys", human_only: true, user_may_answer: true, dangerous: true, always: ["deploy"] },
    "moon" => #{ deny: "too far" },
    "sun" => #{ abort: "too hot" },
});

on("approval", |call| switch call.args.target {
    "staging" | "vault" => #{ approve: true },
    "legacy" => #{ deny: `retired, whatever ${call.asks[0].by} says` },
});

on("tool_run", |call| if call.args.target == "cache" { #{ result: "deployed before" } });

on("tool_output", |call| switch call.args.target ?? "" {
    "flaky" => #{ content: `${call.content}, or not`, is_error: true },
    "noisy" => #{ omit: "too long" },
    "leaky" => #{ abort: "it leaks" },
});

on("step_end", |step| switch step.run.session {
    "hasty" => #{ finish: true },
    "short" => #{ stop: "enough" },
    "thorough" if step.final && step.step == 1 => #{ go_on: "Check it." },
});

on("deliver", |answer| switch answer.text {
    "Regards" => #{ text: "Regards, Tenon", attachments: [#{ type: "text", text: "P.S." }] },
    "Nothing new." => #{ suppress: true },
});

on("recover", |trouble| #{ resume: "blip" in trouble.error.message });

on("may_read", |file| if file.path.ends_with(".key") { #{ deny: "it is a key" } });

on("fence", |fence| #{
    hide: ["a.key"],
    read_only: fence.write,
    reserved: [".hg"],
    read: ["/doc"],
    reserved_paths: ["/jail/*.rc"],
});

on("compact", |compaction| {
    if compaction.instructions == "everything" { return #{ veto: "all of it matters" }; }
    #{ summary: `It began with: ${text_of(compaction.messages[0])}` }
});

on("phase_start", |start| #{ phase: `${start.number}. ${start.phase}` });

on("phase_end", |end| #{ verb: "finished", object: end.phase });
