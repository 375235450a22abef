on("greeting", |greeting| #{ text: `${greeting.text} Welcome, ${greeting.run.user}.` });
on("greeted", |event| state_set("agent", "greeted", event.name));
