//! Arguments that were sent as strings, and what an invalid call is told.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, BoxError, CallStatus, Output, Run, Tool, ToolResult, async_trait,
    point::{Response, ToolArgs, ToolArgsReply, ToolGate},
    testing::{ScriptedModel, Turn},
};

/// Gives back its arguments, of which `value` has this schema.
struct Echo(Value);

#[async_trait]
impl Tool for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn description(&self) -> &str {
        "Echoes."
    }

    fn parameters(&self) -> Value {
        json!({
            "type": "object",
            "properties": { "value": self.0, "note": { "type": ["string", "null"] } },
            "required": ["value"],
            "$defs": { "point": { "type": "object", "properties": { "x": { "type": "number" } } } },
        })
    }

    async fn execute(&self, args: Value, _: Run) -> Result<Output, BoxError> {
        Ok(args["value"].to_string().into())
    }
}

fn echoing(schema: Value, sent: &Value) -> AgentBuilder {
    let call = Turn::call("echo", json!({ "value": sent }));
    let model = ScriptedModel::new([call, Turn::text("Done.")]);
    Agent::builder("test").model(model).with_tool(Echo(schema))
}

async fn result_of(agent: &Agent) -> ToolResult {
    agent.session("s").run("Go.").await.unwrap();
    let history = agent.session("s").history().await.unwrap();
    history[2].result().unwrap().clone()
}

#[tokio::test]
async fn a_string_becomes_what_it_spells_only_where_no_string_fits() {
    let of = |name: &str| json!({ "type": name });
    let point = json!({ "anyOf": [{ "$ref": "#/$defs/point" }, of("null")] });
    let points = json!({ "type": "array", "items": point });
    let either = json!({ "anyOf": [point, { "properties": { "x": of("string") } }] });
    let lettered = json!({ "type": ["integer", "string"], "pattern": "^[a-z]$" });
    for (schema, sent, got) in [
        (of("integer"), json!(" 20"), json!(20)),
        (of("integer"), json!("20.0"), json!(20)),
        (of("integer"), json!(20.0), json!(20)),
        (of("number"), json!(20.0), json!(20.0)),
        (of("number"), json!("-1.5"), json!(-1.5)),
        (of("boolean"), json!("False"), json!(false)),
        (json!({ "enum": [1, 2] }), json!("2"), json!(2)),
        (points.clone(), json!([{ "x": "1" }]), json!([{ "x": 1 }])),
        (points, json!(r#"[{"x": "1"}]"#), json!([{ "x": 1 }])),
        (of("string"), json!("20"), json!("20")),
        (json!({}), json!("true"), json!("true")),
        (json!({ "enum": [1, "1"] }), json!("1"), json!("1")),
        (either, json!({ "x": "1" }), json!({ "x": "1" })),
        // These stay strings, and are refused.
        (lettered, json!("1"), Value::Null),
        (of("integer"), json!("1.5"), Value::Null),
        (of("integer"), json!("010"), Value::Null),
        (of("integer"), json!("18446744073709551617"), Value::Null),
        (of("boolean"), json!("1"), Value::Null),
        (
            json!({ "type": "integer", "maximum": 5 }),
            json!("6"),
            Value::Null,
        ),
    ] {
        let agent = echoing(schema, &sent).build().unwrap();
        let run = agent.standalone(Default::default());
        let by_script = run.call_tool("echo", json!({ "value": sent })).await;
        for result in [result_of(&agent).await, by_script.unwrap()] {
            match got {
                Value::Null => assert_eq!(result.status, CallStatus::Invalid, "{sent}"),
                _ => assert_eq!(result.content.text(), got.to_string()),
            }
        }
    }
}

#[tokio::test]
async fn every_hook_sees_the_value_that_the_tool_gets() {
    let seen = Arc::<Mutex<Vec<Value>>>::default();
    let [responses, rewrites, gates] = [(); 3].map(|()| seen.clone());
    let agent = echoing(json!({ "type": "boolean" }), &json!("true"))
        .on(async move |response: &Response| {
            let calls = response.calls.iter();
            responses.lock().extend(calls.map(|call| call.args.clone()));
            Ok(())
        })
        .on(async move |call: &ToolArgs| {
            rewrites.lock().push(call.args.clone());
            Ok(())
        })
        .on(async move |call: &ToolGate| {
            let both = [call.args.clone(), call.batch[0].args.clone()];
            gates.lock().extend(both);
            Ok(())
        });
    result_of(&agent.build().unwrap()).await;
    assert_eq!(*seen.lock(), vec![json!({ "value": true }); 4]);
}

#[tokio::test]
async fn what_a_hook_writes_is_not_coerced_and_a_refusal_lists_the_arguments() {
    let agent = echoing(json!({ "type": "boolean" }), &json!(false))
        .on(async |_: &ToolArgs| Ok(ToolArgsReply::args(json!({ "value": "true" }))));
    assert_eq!(
        result_of(&agent.build().unwrap()).await.content.text(),
        "Invalid call: value: \"true\" is not of type \"boolean\". \
         Valid arguments: value (boolean, required), note (string)"
    );
}
