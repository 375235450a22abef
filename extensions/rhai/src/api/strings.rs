//! `replace` and `trim`, made safe to use for their value.
//!
//! Rhai's own change the string and give `()`, so `#{ text: event.text.replace(key, "") }` would be
//! a reply that changes nothing. These give the result, and change the string only as a statement.

use rhai::{Dynamic, EvalAltResult, ImmutableString, Module, NativeCallContext as Context};

use crate::{Fallible, call::current};

pub(super) fn register(module: &mut Module) {
    type Text = ImmutableString;
    module.set_native_fn("trim", |context: Context, text: &mut Text| {
        let trimmed = text.trim().into();
        finish(&context, text, trimmed)
    });
    module.set_native_fn("replace", replace);
    module.set_native_fn(
        "replace",
        |context: Context, text: &mut Text, old: char, new: &str| {
            replace(context, text, &old.to_string(), new)
        },
    );
    module.set_native_fn(
        "replace",
        |context: Context, text: &mut Text, old: &str, new: char| {
            replace(context, text, old, &new.to_string())
        },
    );
    module.set_native_fn(
        "replace",
        |context: Context, text: &mut Text, old: char, new: char| {
            replace(context, text, &old.to_string(), &new.to_string())
        },
    );
}

fn replace(
    context: Context,
    text: &mut ImmutableString,
    old: &str,
    new: &str,
) -> Fallible<Dynamic> {
    let growth = new.len().saturating_sub(old.len());
    let growth = text.matches(old).count().saturating_mul(growth);
    check_length(&context, growth.saturating_add(text.len()))?;
    let replaced = text.replace(old, new).into();
    finish(&context, text, replaced)
}

fn finish(
    context: &Context,
    text: &mut ImmutableString,
    new: ImmutableString,
) -> Fallible<Dynamic> {
    if current()?
        .script
        .parsed
        .statement_calls
        .contains(&context.call_position())
    {
        text.clone_from(&new);
    }
    Ok(new.into())
}

/// Rhai checks a string's length only once it has been made, and a replacement can square it.
pub(super) fn check_length(context: &Context, length: usize) -> Fallible<()> {
    if length > context.engine().max_string_size() {
        let what = "Length of string".into();
        return Err(EvalAltResult::ErrorDataTooLarge(what, context.call_position()).into());
    }
    Ok(())
}
