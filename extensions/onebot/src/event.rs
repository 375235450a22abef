//! From OneBot's events to a chat's.

use serde_json::Value;
use tenon_chat::{Conversation, Event, Incoming, Person};

use crate::{NAME, connection::Connections, message::Content};

/// What says where a message came from. The rest may repeat its content, under any name.
const ENVELOPE: [&str; 9] = [
    "time",
    "self_id",
    "post_type",
    "message_type",
    "sub_type",
    "message_id",
    "group_id",
    "user_id",
    "sender",
];

/// The specification has numbers, and some implementations strings of them.
pub(crate) fn id_in(value: &Value) -> Option<String> {
    let number = value.as_i64().or_else(|| value.as_str()?.parse().ok())?;
    Some(number.to_string())
}

/// The number of a user or a group. Some implementations write 0 for none.
pub(crate) fn account(value: &Value) -> Option<String> {
    id_in(value).filter(|id| id != "0" && !id.starts_with('-'))
}

pub(crate) fn person(id: String, sender: &Value) -> Person {
    let mut names = ["card", "nickname"]
        .into_iter()
        .filter_map(|key| sender[key].as_str());
    let name = names.find(|name| !name.trim().is_empty());
    let mut person = Person::new(id).named(name.unwrap_or_default());
    person.is_moderator = matches!(sender["role"].as_str(), Some("owner" | "admin"));
    person
}

/// Nothing for what a chat does not act on, such as a heartbeat or a friend request.
pub(crate) fn parse_event(
    event: &Value,
    bot: &str,
    connections: &Connections,
) -> Option<(Conversation, Event)> {
    if account(&event["self_id"])? != bot {
        return None;
    }
    let user = account(&event["user_id"])?;
    let group = account(&event["group_id"]);
    // Or two bots in one group could answer each other for ever.
    if user == bot || connections.newest(&user).is_some() {
        return None;
    }
    let word = |key: &str| event[key].as_str().unwrap_or_default();
    let in_group = group.map(|group| Conversation::group(NAME, bot, &group));
    let in_private = Conversation::private(NAME, bot, &user);
    let time = event["time"].as_u64().unwrap_or_default();
    match (word("post_type"), word("message_type"), word("notice_type")) {
        ("message", "private", _) => Some((in_private, message(event, user, bot)?)),
        ("message", "group", _) if word("sub_type") != "notice" => {
            Some((in_group?, message(event, user, bot)?))
        }
        ("notice", _, "notify") if word("sub_type") == "poke" => {
            let by = Person::new(user);
            let poke = (account(&event["target_id"])? == bot).then_some(Event::Poke { by, time });
            Some((in_group.unwrap_or(in_private), poke?))
        }
        ("notice", _, "group_recall") => {
            let message = id_in(&event["message_id"])?;
            Some((in_group?, Event::Recall { message }))
        }
        _ => None,
    }
}

fn message(event: &Value, user: String, bot: &str) -> Option<Event> {
    let anonymous = &event["anonymous"];
    // Their `user_id` and `sender` mean nothing.
    let sender = if event["sub_type"] == "anonymous" || id_in(&anonymous["id"]).is_some() {
        let [group, id] = [&event["group_id"], &anonymous["id"]].map(id_in);
        let id = format!("anonymous-{}-{}", group?, id.unwrap_or_default());
        Person::new(id).named(anonymous["name"].as_str().unwrap_or_default())
    } else {
        person(user, &event["sender"])
    };
    let content = Content::read(&event["message"], bot);
    if content == Content::default() {
        return None;
    }
    let mut message = Incoming::new(id_in(&event["message_id"])?, sender, content.text);
    message.time = event["time"].as_u64().unwrap_or_default();
    message.mentions_bot = content.mentions_bot;
    message.images = content.images;
    message.files = content.files;
    message.shared = content.shared;
    message.quotes = content.quotes;
    let fields = ENVELOPE.map(|key| Some((key, event.get(key)?.clone())));
    message.envelope = fields.into_iter().flatten().collect();
    Some(message.into())
}
