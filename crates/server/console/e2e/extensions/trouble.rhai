// Pages and hooks that go wrong, and one page of each other kind.

page("throws", #{ title: "Throws", module: "throws.js" });
page("syntax", #{ title: "Bad syntax", module: "syntax.js" });
page("no-export", #{ title: "No export", module: "no-export.js" });
page("no-file", #{ title: "No file", iframe: "absent.html" });
page("blank", #{ title: "Blank", component: "constructor" });
page("routed", #{ title: "Routed", component: "unknown", module: "routed/index.js", iframe: "probe/index.html" });
page("probe", #{ title: "Probe", iframe: "probe/index.html" });
page("rows", #{ title: "<b>Rows</b>", icon: "🍵", component: "table", module: "throws.js" });
page("news", #{ title: "News", component: "feed", admin: true });

page_file("syntax.js", "export default function (");

route("GET", "/rows", || [#{ name: "<i>tea</i>", cups: 3 }, #{ name: "茶", cups: 8 }]);
route("GET", "/moved", || #{ status: 307, headers: #{ location: "/api/me" } });
route("POST", "/say", |request| {
    log("warn", request.json.text);
    broadcast("news", request.json);
});
channel("news");

on("context", |step| if text_of(step.input).contains("stumble") { throw "tripped on purpose"; });
on("input", |message| {
    if message.text == "ping" { #{ answer: "pong" } } else if message.text == "spam" { #{ reject: "no spam here" } }
});
