const SETTINGS = config(#{ mark: "", priority: (), always: false, last: false });

on("input", #{ priority: SETTINGS.priority, always: SETTINGS.always }, |message| {
    #{ text: message.text + SETTINGS.mark, last: SETTINGS.last }
});
