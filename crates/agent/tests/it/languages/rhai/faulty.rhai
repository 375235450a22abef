const SETTINGS = config(#{ point: "", key: "", how: "" });

fn deeper(depth) { deeper(depth + 1) }

on(SETTINGS.point, #{ timeout: if SETTINGS.how == "timeout" { "50ms" } }, || switch SETTINGS.how {
    "error" => throw "boom",
    "crash" => deeper(0),
    "timeout" => loop {},
    "unknown_key" => #{ denny: "no" },
    "wrong_type" => {
        let reply = #{};
        reply[SETTINGS.key] = 7.5;
        reply
    },
    "not_an_object" => false,
    "last" => #{ last: true },
});
