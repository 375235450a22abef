// A tool that says what it is. Its kind closes it to a server's ordinary users, and its title and
// summary are what people see of a call.
//
//   [ext.permissions]                        # the command passes the gates like any other
//   allow = ["bash(du *)"]

const PATH = #{ type: "object", properties: #{ path: #{ type: "string" } }, required: ["path"] };
const PROFILE = #{ kind: "runs_commands", title: "Disk usage", summary: "{path}" };

tool("disk_usage", "Tells how much space a file or a folder takes.", PATH, PROFILE, |args| {
    call_tool("bash", #{ command: "du -sh -- '" + args.path.replace("'", `'\''`) + "'" })
});
