// A `commit` tool with a point of its own, `commit_message`, where other extensions can rewrite the
// message or veto it: see commit-style.rhai. If one of their hooks fails, nothing is committed.
//
//   [ext.permissions]                        # git passes the gates like any command
//   allow = ["bash(git commit *)"]

const TEXT = #{ type: "string", minLength: 1 };

define_point("commit_message", #{
    schema: #{ type: "object", properties: #{ message: TEXT, veto: TEXT }, required: ["message"] },
    reply: ["message", "veto"],
});

tool("commit", "Commits what is staged.", #{ type: "object", properties: #{ message: TEXT }, required: ["message"] }, |args| {
    let draft = dispatch("commit_message", #{ message: args.message }).event;
    if draft.veto != () { return #{ content: `Not committed: ${draft.veto}`, is_error: true }; }
    call_tool("bash", #{ command: "git commit -m '" + draft.message.replace("'", `'\''`) + "'" })
});
