//! Takes the types out of TypeScript, as Node.js does itself from version 22.13.
//!
//! Types become spaces, so that every line keeps its number. What would need new code is refused.

use std::{fs, ops::Range, path::Path};

use serde_json::{Map, Value, json};
use tree_sitter::{Node, Parser};

const MOST_FILES: usize = 10_000;
const NOT_READABLE: &str = "this is a syntax error, or syntax that takes Node.js 22.13";

/// The `code` or the `error` of each TypeScript file at or under `path`, by its path.
pub(crate) fn strip_all(path: &Path) -> Map<String, Value> {
    let mut all = Map::new();
    let mut unvisited = vec![path.to_owned()];
    for _ in 0..MOST_FILES {
        let Some(path) = unvisited.pop() else { break };
        for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_own = name != "node_modules" && !name.as_encoded_bytes().starts_with(b".");
            // A link could lead to a file that the process may not read.
            if is_own && entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                unvisited.push(entry.path());
            }
        }
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if (ending == "ts" || ending == "mts") && path.is_file() {
            let source = tenon_text::read(&path).map_err(|error| error.to_string());
            let stripped = match source.and_then(|source| strip(&source)) {
                Ok(code) => json!({ "code": code }),
                Err(error) => json!({ "error": error }),
            };
            all.insert(path.to_string_lossy().into_owned(), stripped);
        }
    }
    all
}

fn strip(source: &str) -> Result<String, String> {
    let mut parser = Parser::new();
    let language = tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into();
    let chosen = parser.set_language(&language);
    chosen.map_err(|error| error.to_string())?;
    let tree = parser.parse(source, None).ok_or(NOT_READABLE)?;
    let mut code = Code(source.into());
    let mut unvisited = vec![(tree.root_node(), "")];
    while let Some((node, parent)) = unvisited.pop() {
        let line = node.start_position().row + 1;
        let is_kept = code.visit(node, parent);
        if is_kept.map_err(|why| format!("line {line}: {why}"))? {
            let inside = children(node).into_iter().rev();
            unvisited.extend(inside.map(|child| (child, node.kind())));
        }
    }
    String::from_utf8(code.0).map_err(|error| error.to_string())
}

struct Code(Vec<u8>);

impl Code {
    /// Blanks what is a type in `node` itself, and says whether to look inside.
    fn visit(&mut self, node: Node<'_>, parent: &str) -> Result<bool, String> {
        if node.is_error() || node.is_missing() {
            return Err(NOT_READABLE.into());
        }
        if node.has_error() {
            return Ok(true);
        }
        if is_only_types(node) {
            self.blank_as_semicolon(node.byte_range());
            return Ok(false);
        }
        if let Some(what) = needs_new_code(node, parent) {
            return Err(format!(
                "{what} is more than a type, so Node.js cannot run it"
            ));
        }
        let is_in_member = matches!(parent, "public_field_definition" | "method_definition");
        match (node.kind(), parent) {
            (">", "binary_expression") if is_before_template(node) => {
                return Err(NOT_READABLE.into());
            }
            ("type_parameters", "arrow_function") => self.blank_before_parameters(node),
            (
                "type_annotation" | "asserts_annotation" | "type_predicate_annotation",
                "arrow_function",
            ) => self.blank_after_parameters(node),
            ("type_arguments", "instantiation_expression") if is_comparison(node) => {}
            ("accessibility_modifier" | "override_modifier" | "readonly", _)
                if is_in_member && node.prev_sibling().is_none() =>
            {
                self.blank_as_semicolon(node.byte_range());
            }
            ("type_annotation" | "asserts_annotation" | "type_predicate_annotation", _)
            | ("type_arguments" | "type_parameters" | "implements_clause", _)
            | ("accessibility_modifier" | "override_modifier" | "readonly" | "abstract", _)
            | ("?", "optional_parameter")
            | ("!", "non_null_expression" | "variable_declarator") => self.blank(node.byte_range()),
            ("?" | "!", _) if is_in_member => self.blank(node.byte_range()),
            ("import_specifier" | "export_specifier", _) if has(node, "type") => {
                self.blank_with_comma(node);
            }
            ("required_parameter", _) if has(node, "this") => self.blank_with_comma(node),
            ("as" | "satisfies", "as_expression" | "satisfies_expression") => {
                self.blank_cast(node)?
            }
            // `blank_cast` has dealt with what follows the keyword.
            (_, "as_expression" | "satisfies_expression") => {
                return Ok(node.prev_sibling().is_none());
            }
            _ => return Ok(true),
        }
        Ok(false)
    }

    fn blank(&mut self, range: Range<usize>) {
        let bytes = self.0[range].iter_mut();
        bytes.filter(|it| **it != b'\n').for_each(|it| *it = b' ');
    }

    /// Without it, the lines before and after could join into one statement.
    fn blank_as_semicolon(&mut self, range: Range<usize>) {
        self.blank(range.clone());
        self.0[range.start] = b';';
    }

    fn blank_with_comma(&mut self, node: Node<'_>) {
        let comma = next_token(node).filter(|next| next.kind() == ",");
        self.blank(node.start_byte()..comma.unwrap_or(node).end_byte());
    }

    /// No line may end between `async` or `return` and the `(`, so that moves up.
    fn blank_before_parameters(&mut self, types: Node<'_>) {
        self.blank(types.start_byte()..next_token(types).unwrap_or(types).end_byte());
        self.0[types.start_byte()] = b'(';
    }

    /// No line may end between the `)` and `=>`, so that moves down.
    fn blank_after_parameters(&mut self, result: Node<'_>) {
        let arrow = result.parent().unwrap_or(result);
        let parameters = arrow.child_by_field_name("parameters").unwrap_or(result);
        self.blank(parameters.end_byte() - 1..result.end_byte());
        self.0[result.end_byte() - 1] = b')';
    }

    fn blank_cast(&mut self, keyword: Node<'_>) -> Result<(), String> {
        let cast = keyword.parent().unwrap_or(keyword);
        let mut last = cast;
        // The grammar may end the type of `x as a.b.C` at a dot.
        while let Some(dot) = next_token(last).filter(|next| next.kind() == ".") {
            last = next_token(dot).ok_or(NOT_READABLE)?;
        }
        let range = keyword.start_byte()..last.end_byte();
        let next = next_token(last);
        let starts_line = next.is_some_and(|it| it.start_position().row > last.end_position().row);
        match next.map(|next| next.kind()) {
            Some("(" | "[" | "`") if starts_line => self.blank_as_semicolon(range),
            Some("[" | "|" | "&") => return Err(NOT_READABLE.into()),
            Some("<") if last != cast => return Err(NOT_READABLE.into()),
            Some("*" | "/" | "%" | "**" | "+" | "-") if has(cast, "binary_expression") => {
                return Err("put this cast in parentheses".into());
            }
            _ => self.blank(range),
        }
        Ok(())
    }
}

/// The grammar takes the type arguments of a tagged template for comparisons.
fn is_before_template(node: Node<'_>) -> bool {
    next_token(node).is_some_and(|next| next.kind() == "`")
}

/// The grammar takes `f(a < b, c > -1)` for type arguments, and TypeScript does not.
fn is_comparison(types: Node<'_>) -> bool {
    next_token(types).is_some_and(|next| matches!(next.kind(), "+" | "-" | "<" | ">" | "[" | "!"))
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn has(node: Node<'_>, kind: &str) -> bool {
    children(node).iter().any(|child| child.kind() == kind)
}

fn next_token(mut node: Node<'_>) -> Option<Node<'_>> {
    loop {
        let Some(mut next) = node.next_sibling() else {
            node = node.parent()?;
            continue;
        };
        while let Some(first) = next.child(0) {
            next = first;
        }
        if !next.is_extra() {
            return Some(next);
        }
        node = next;
    }
}

/// Whether a statement or a class's member is nothing but types.
fn is_only_types(node: Node<'_>) -> bool {
    match node.kind() {
        "type_alias_declaration" | "interface_declaration" | "ambient_declaration" => true,
        "function_signature" | "method_signature" | "abstract_method_signature" => true,
        "index_signature" => true,
        "public_field_definition" => has(node, "declare") || has(node, "abstract"),
        "import_statement" => has(node, "type"),
        "export_statement" => {
            let declared = node.child_by_field_name("declaration");
            has(node, "type") || declared.is_some_and(is_only_types)
        }
        _ => false,
    }
}

fn needs_new_code(node: Node<'_>, parent: &str) -> Option<&'static str> {
    let is_in_parameter = matches!(parent, "required_parameter" | "optional_parameter");
    match node.kind() {
        "enum_declaration" => Some("an enum"),
        "internal_module" | "module" if node.is_named() => Some("a namespace"),
        "import_require_clause" | "import_alias" => Some("`import … =`"),
        "=" if parent == "export_statement" => Some("`export =`"),
        "type_assertion" => Some("a cast with `<…>` in place of `as`"),
        "accessibility_modifier" | "override_modifier" | "readonly" if is_in_parameter => {
            Some("a parameter that declares a property")
        }
        _ => None,
    }
}
