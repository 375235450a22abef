// Tells the model the time. A note follows the history and is not stored, so prompt caches still hit.
// It needs only `trust = "contribute"`.

on("context", || #{ notes: `The time is ${format_time(now())}.` });
