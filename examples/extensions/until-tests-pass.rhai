// When the model has changed something and means to finish, runs the tests, and sends it back to work
// while they fail. `limits.max_go_on` (10) ends a hopeless run.
//
//   [ext.until-tests-pass]
//   command = "npm test"
//   [ext.permissions]                        # the command passes the gates like any other
//   allow = ["bash(npm test)"]

const SETTINGS = config(#{ command: "cargo test", seconds: 600 });

on("tool_run", |call| {
    if !call.read_only && call.run.depth == 0 { state_set("untested", true); }
});

on("step_end", |step| {
    if !step.final || state_get("untested") != true { return; }
    let tests = call_tool("bash", #{ command: SETTINGS.command, timeout: SETTINGS.seconds });
    let output = text_of(tests.content);
    if tests.status != "ran" { return #{ stop: `cannot run the tests: ${output}` }; }
    if tests.is_error { return #{ go_on: "The tests fail. Mend the cause.\n\n" + output.sub_string(-4000) }; }
    state_remove("untested");
});
