// A task board that the team and the model share, in the console of `tenon serve`.
// Copy the folder board.pages too: it has the pages' files.
//
//   [ext.board]
//   most = 200    # tasks on the board

const SETTINGS = config(#{ most: 200 });
const TASK = #{
    type: "object",
    properties: #{ title: #{ type: "string", minLength: 1, maxLength: 200 } },
    required: ["title"],
};

fn tasks() { state_get("agent", "tasks") ?? [] }

fn publish(all) {
    broadcast("tasks", all);
    all
}

fn refuse(status, why) { #{ status: status, body: #{ error: why } } }

// Gives the new task, or nothing if the board is full.
fn add(title, user) {
    let task = #{ id: state_update("agent", "last_id", |n| (n ?? 0) + 1), title: title, by: user, done: false };
    let all = publish(state_update("agent", "tasks", |old| ((old ?? []) + [task]).extract(0, SETTINGS.most)));
    all.find(|kept| kept.id == task.id)
}

route("GET", "/tasks", || tasks());

route("POST", "/tasks", |request| {
    let title = if type_of(request.json) == "map" { request.json.title };
    if type_of(title) != "string" || title.trim() == "" || title.len() > 200 {
        return refuse(400, "a task needs a title of 1 to 200 characters");
    }
    let task = add(title.trim(), request.user);
    if task == () { refuse(409, "the board is full") } else { #{ status: 201, body: task } }
});

route("POST", "/tasks/{id}/toggle", |request| {
    let id = request.params.id;
    if !tasks().some(|task| task.id.to_string() == id) { return refuse(404, "no such task"); }
    publish(state_update("agent", "tasks", |all| all.map(|task| {
        if task.id.to_string() == id { task + #{ done: !task.done } } else { task }
    })))
});

route("DELETE", "/done", || publish(state_update("agent", "tasks", |all| (all ?? []).filter(|task| !task.done))));

channel("tasks", || tasks());

page("tasks", #{ title: "Tasks", category: "Board", icon: "check", module: "tasks.js" });
page("progress", #{ title: "Progress", category: "Board", icon: "chart", iframe: "progress.html" });

tool("add_task", "Puts a task on the team's board.", TASK, |args| {
    if add(args.title, run_info().user) == () { throw "the board is full"; }
    "Added."
});
