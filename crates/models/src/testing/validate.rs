//! What at least one real provider refuses.

use std::collections::HashSet;

use serde_json::Value;

use super::Received;

type Checked<T = ()> = Result<T, String>;

pub(super) fn request(request: &Received) -> Checked {
    let path = request.path.split('?').next().unwrap_or_default();
    require(
        path.ends_with("/v1/chat/completions"),
        "the path is not /v1/chat/completions",
    )?;
    let body = &request.body;
    require(body.is_object(), "the body is not a JSON object")?;
    require(text(&body["model"]).is_some(), "`model` is missing")?;
    match body.get("tools") {
        Some(tools) => self::tools(tools)?,
        None => require(
            body.get("tool_choice").is_none(),
            "`tool_choice` needs `tools`",
        )?,
    }
    let mut unanswered = Vec::new();
    for (index, message) in list(&body["messages"], "messages")?.iter().enumerate() {
        self::message(message, index, &mut unanswered)
            .map_err(|reason| format!("messages[{index}]: {reason}"))?;
    }
    all_answered(&unanswered)
}

fn tools(tools: &Value) -> Checked {
    let mut names = HashSet::new();
    for tool in list(tools, "tools")? {
        let name = function_name(tool)?;
        require(names.insert(name), &format!("two tools are called {name}"))?;
        let is_object = tool["function"]["parameters"]["type"] == "object";
        require(
            is_object,
            &format!("the parameters of {name} are not an object's schema"),
        )?;
    }
    Ok(())
}

fn message<'a>(message: &'a Value, index: usize, unanswered: &mut Vec<&'a str>) -> Checked {
    let role = message["role"].as_str().unwrap_or_default();
    let content = &message["content"];
    if role == "tool" {
        let id = message["tool_call_id"].as_str().unwrap_or_default();
        let call = unanswered.iter().position(|&call| call == id);
        unanswered.remove(call.ok_or(format!("the result for {id:?} has no call waiting for it"))?);
        return require(content.is_string(), "a result's content is not a string");
    }
    all_answered(unanswered)?;
    match (role, message.get("tool_calls")) {
        ("system" | "developer", None) => {
            require(index == 0, "a system message is not the first")?;
            self::content(content)
        }
        ("user" | "assistant", None) => self::content(content),
        ("assistant", Some(calls)) => {
            for call in list(calls, "tool_calls")? {
                let id = self::call(call)?;
                require(
                    !unanswered.contains(&id),
                    &format!("two calls have the id {id:?}"),
                )?;
                unanswered.push(id);
            }
            Ok(())
        }
        _ => Err(format!(
            "the role {role:?} is unknown, or cannot make calls"
        )),
    }
}

fn call(call: &Value) -> Checked<&str> {
    let name = function_name(call)?;
    let arguments = call["function"]["arguments"].as_str();
    let arguments = arguments.ok_or(format!("the arguments of {name} are not a string"))?;
    let is_object = serde_json::from_str(arguments).is_ok_and(|value: Value| value.is_object());
    require(
        is_object,
        &format!("the arguments of {name} are not a JSON object"),
    )?;
    text(&call["id"]).ok_or(format!("the call of {name} has no id"))
}

fn function_name(holder: &Value) -> Checked<&str> {
    require(
        holder["type"] == "function",
        "a tool or call is not of type `function`",
    )?;
    let name = holder["function"]["name"].as_str().unwrap_or_default();
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    require(
        is_plain && (1..=64).contains(&name.len()),
        &format!("{name:?} is not a valid tool name"),
    )?;
    Ok(name)
}

fn content(content: &Value) -> Checked {
    if content.is_string() {
        return require(text(content).is_some(), "the content is empty");
    }
    list(content, "content")?.iter().try_for_each(|part| {
        let value = match part["type"].as_str() {
            Some("text") => &part["text"],
            Some("image_url") => &part["image_url"]["url"],
            _ => &Value::Null,
        };
        require(
            text(value).is_some(),
            "a content part is empty or of an unknown type",
        )
    })
}

fn all_answered(unanswered: &[&str]) -> Checked {
    require(
        unanswered.is_empty(),
        &format!("the calls {unanswered:?} have no result"),
    )
}

fn list<'a>(value: &'a Value, name: &str) -> Checked<&'a Vec<Value>> {
    value
        .as_array()
        .filter(|list| !list.is_empty())
        .ok_or(format!("`{name}` is missing or empty"))
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn require(holds: bool, otherwise: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(otherwise.to_owned())
    }
}
