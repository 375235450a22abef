//! Prints a crate's public API from rustdoc's JSON, an item to a line.

use std::error::Error;

/// They follow from the fields, and nobody relies on them.
const UNPROMISED: [&str; 6] = [
    "Freeze",
    "RefUnwindSafe",
    "StructuralPartialEq",
    "Unpin",
    "UnsafeUnpin",
    "UnwindSafe",
];

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("usage: list-api FILE")?;
    let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true);
    let mut traits_of = String::new();
    let mut traits = Vec::new();
    let mut in_trait_impl = None;
    for item in api.build()?.items() {
        let line = short(&item.to_string());
        // What a trait's own listing says is not repeated for each type that has it.
        if in_trait_impl.is_some() && item.parent_id() == in_trait_impl {
            if line.starts_with("pub type") {
                println!("{line}");
            }
            continue;
        }
        let implemented = line
            .split_once(" for ")
            .filter(|_| line.starts_with("impl"));
        in_trait_impl = implemented.map(|_| item.id());
        if implemented.is_none_or(|(_, target)| target != traits_of) && !traits.is_empty() {
            println!("impl {} for {traits_of}", traits.join(" + "));
            traits.clear();
        }
        match implemented {
            Some((name, _)) if UNPROMISED.iter().any(|it| name.ends_with(it)) => {}
            Some((name, target)) if name.starts_with("impl ") || name.starts_with("impl<'de> ") => {
                target.clone_into(&mut traits_of);
                traits.extend(name.split_once(' ').map(|(_, name)| name.to_owned()));
            }
            _ => println!("{line}"),
        }
    }
    if !traits.is_empty() {
        println!("impl {} for {traits_of}", traits.join(" + "));
    }
    Ok(())
}

/// Without the modules of the standard library, which move from release to release.
fn short(line: &str) -> String {
    let is_path = |c: char| c.is_alphanumeric() || "_:".contains(c);
    let words = line.split_inclusive(|c| !is_path(c)).map(|word| {
        match word.split_once("::") {
            Some(("core" | "alloc" | "std" | "serde_core", _)) => word.rsplit("::").next(),
            _ => None,
        }
        .unwrap_or(word)
    });
    words.collect()
}
