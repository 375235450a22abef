//! Tool names that providers take, and that do not depend on the order of operations or on filters.

use std::collections::HashMap;

use crate::operation::Operation;

const MAX_LENGTH: usize = 64;
const SUFFIX: usize = 7;

pub(crate) fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn cleaned(text: &str) -> String {
    let words = text.split(|c| !is_plain(c)).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

/// Sets each operation's `name`: what follows `API__`. Those that still share one are skipped.
pub(crate) fn assign(api: &str, operations: &mut Vec<Operation>, problems: &mut Vec<String>) {
    let room = MAX_LENGTH - api.len() - "__".len();
    for operation in operations.iter_mut() {
        operation.name = cleaned(&operation.id);
        if operation.name.is_empty() {
            let method = operation.method.as_str().to_lowercase();
            operation.name = cleaned(&format!("{method} {}", operation.path));
        }
    }
    let uses = count(operations);
    for operation in operations.iter_mut() {
        if operation.name.len() > room || uses[&operation.name] > 1 {
            operation.name.truncate(room - SUFFIX);
            let hash = fnv(&format!("{} {}", operation.method, operation.path));
            operation.name = format!("{}_{:06x}", operation.name, hash >> 8);
        }
    }
    let uses = count(operations);
    let shared = operations.extract_if(.., |operation| uses[&operation.name] > 1);
    problems.extend(shared.map(|Operation { method, path, name, .. }| {
        format!("{method} {path} is skipped: another is called `{name}` too; change its `operationId`")
    }));
}

fn count(operations: &[Operation]) -> HashMap<String, usize> {
    let mut uses = HashMap::new();
    for operation in operations {
        *uses.entry(operation.name.clone()).or_default() += 1;
    }
    uses
}

/// The standard library's hash may change between versions, and users' rules name these tools.
fn fnv(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
