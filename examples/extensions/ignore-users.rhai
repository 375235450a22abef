// Drops the messages of some users, such as other bots in a chat, before they are stored or cost anything.
//
//   [ext.ignore-users]
//   users = ["build-bot", 10001]
//   roles = ["muted"]

const SETTINGS = config(#{ users: [], roles: [] });

on("input", #{ priority: 0 }, |message| {
    let run = message.run;
    #{ ignore: SETTINGS.users.some(|id| `${id}` == run.user) || run.roles.some(|role| role in SETTINGS.roles) }
});
