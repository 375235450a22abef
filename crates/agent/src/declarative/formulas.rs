//! Values that begin with `=`. Of Power Fx, only `Env.NAME` and a quoted text are understood.

use serde_json::Value;
use tenon_core::ConfigError;
use tenon_kit::Variables;

#[derive(Default)]
pub(super) struct Evaluated {
    pub errors: Vec<ConfigError>,
    /// The variables that connections take their keys from.
    pub key_variables: Vec<String>,
    pub keys: Vec<String>,
}

/// Puts each formula's value in its place.
pub(super) fn evaluate(root: &mut Value, variables: &Variables) -> Evaluated {
    let mut found = Evaluated::default();
    found.walk(root, &mut Vec::new(), variables);
    found
}

impl Evaluated {
    fn walk(&mut self, value: &mut Value, key: &mut Vec<String>, variables: &Variables) {
        let inside: Vec<_> = match value {
            Value::Object(map) => map.iter_mut().map(|(k, v)| (k.clone(), v)).collect(),
            Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
            _ => return self.replace(value, key, variables),
        };
        for (name, value) in inside {
            key.push(name);
            // `metadata` is ignored, so a formula in it must not fail the file.
            if *key != ["metadata"] {
                self.walk(value, key, variables);
            }
            key.pop();
        }
    }

    fn replace(&mut self, value: &mut Value, key: &[String], variables: &Variables) {
        let parts: Vec<_> = key.iter().map(String::as_str).collect();
        let is_key = matches!(parts[..], [.., "connection", "key" | "apiKey"]);
        if is_key && value.is_number() {
            *value = value.to_string().into();
        }
        if let Some(formula) = value.as_str().and_then(formula) {
            let variable = variable(formula);
            self.key_variables
                .extend(variable.filter(|_| is_key).map(str::to_owned));
            let text = match variable {
                Some(name) => variables
                    .get(name)
                    .map(|text| text.trim().to_owned())
                    .filter(|text| !text.is_empty())
                    .ok_or_else(|| format!("the variable {name} is not set")),
                None => quoted(formula).ok_or_else(|| {
                    "this Power Fx formula is not supported: only `=Env.NAME` is".to_owned()
                }),
            };
            *value = match text {
                Ok(text) => text.into(),
                Err(why) => return self.errors.push(ConfigError::new(key, why)),
            };
        }
        // A number that comes from a variable, or stands in quotes, arrives as text.
        if let (["model", "options", _], Some(text)) = (&parts[..], value.as_str())
            && let Ok(number) = text.parse()
        {
            *value = Value::Number(number);
        }
        self.keys
            .extend(value.as_str().filter(|_| is_key).map(str::to_owned));
    }
}

/// The formula in `text`. Not every text that begins with `=` is one: `== Rules ==` is not.
fn formula(text: &str) -> Option<&str> {
    let formula = text.strip_prefix('=')?.trim();
    let starts_one = |c: char| c.is_alphanumeric() || matches!(c, '"' | '$' | '(' | '{' | '[');
    formula.starts_with(starts_one).then_some(formula)
}

fn variable(formula: &str) -> Option<&str> {
    let name = formula.strip_prefix("Env.")?;
    let is_plain = |c: char| c.is_alphanumeric() || c == '_';
    (!name.is_empty() && name.chars().all(is_plain)).then_some(name)
}

fn quoted(formula: &str) -> Option<String> {
    let inner = formula.strip_prefix('"')?.strip_suffix('"')?;
    let is_one_text = !inner.replace("\"\"", "").contains('"');
    is_one_text.then(|| inner.replace("\"\"", "\""))
}
