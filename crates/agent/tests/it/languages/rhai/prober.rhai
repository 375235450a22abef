const SETTINGS = config(#{ options: #{} });
const CALLS = #{ type: "object", properties: #{ calls: #{ type: "array" } } };
// The order in which the functions take their arguments.
const ORDER = [
    "scope", "level", "channel", "point", "kind", "name", "key",
    "value", "old", "new", "data", "args", "fields", "event", "text", "choices", "message", "last",
];

define_point("draft");
define_event("probed");
channel("news");

fn make_call(method, params) {
    if method == "generate" { return generate(params); }
    let function = Fn(method);
    for name in ORDER {
        if name in params { function = function.curry(params[name]); }
    }
    function.call()
}

tool("probe", "Makes calls.", CALLS, SETTINGS.options, |args| {
    let results = [];
    for each in args.calls {
        try { results.push(make_call(each[0], each[1])); } catch (why) { results.push(why); }
    }
    results
});
