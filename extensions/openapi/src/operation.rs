//! A document's operations, in one form for every version.

use serde_json::{Map, Value, json};
use tenon_http::reqwest::{Method, Url};

use crate::{
    auth::{self, Requirement},
    body::Body,
    budget::{SizeBudget, size_of_value},
    documents::Documents,
    schema::{self, Schemas, list},
    settings::is_web,
    style::{Location, Style, to_text},
};

const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];
const MAX_PARAMETERS: usize = 1000;
/// Headers that follow from the body, the server and the credentials, so no argument may set them.
const RESERVED_HEADERS: [&str; 6] = [
    "accept",
    "authorization",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
];

pub(crate) struct Operation {
    pub id: String,
    pub name: String,
    pub method: Method,
    pub path: String,
    pub description: String,
    pub tags: Vec<String>,
    pub server: Option<Url>,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// The alternatives, of which one must be met. `None` if the document does not say.
    pub security: Option<Vec<Requirement>>,
}

pub(crate) struct Parameter {
    pub name: String,
    /// Its name among the arguments: its own, unless that is taken.
    pub argument: String,
    pub location: Location,
    pub style: Style,
    pub required: bool,
    pub schema: Value,
}

/// Every operation, with only what names and selects it. Whatever is skipped is added to `problems`.
pub(crate) fn outlines(
    documents: &Documents,
    problems: &mut Vec<String>,
) -> Result<Vec<Operation>, String> {
    let root = documents.main()?;
    let version = root.get("openapi").or(root.get("swagger")).map(to_text);
    match version.as_deref() {
        Some(version) if version.starts_with(['2', '3']) => {}
        Some(version) => return Err(format!("version {version} is not Swagger 2.0 or OpenAPI 3")),
        None => {
            return Err("it is not an OpenAPI document: it has no `openapi` or `swagger`".into());
        }
    }
    let mut operations = Vec::new();
    let mut budget = SizeBudget::default();
    let paths = root["paths"].as_object().into_iter().flatten();
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        if let Err(why) = documents.follow(item) {
            problems.push(format!("{path} is skipped: {why}"));
        }
        for method in METHODS {
            let operation = match documents.operation(item, method) {
                Ok(Some(operation)) => operation,
                Ok(None) => continue,
                Err(why) => {
                    problems.push(format!("{method} {path} is skipped: {why}"));
                    continue;
                }
            };
            let id = &operation["operationId"];
            let tags = &operation["tags"];
            budget.spend(size_of_value(id) + size_of_value(tags));
            budget.check()?;
            operations.push(Operation {
                id: id.as_str().unwrap_or_default().to_owned(),
                name: String::new(),
                method: Method::from_bytes(method.to_uppercase().as_bytes())
                    .map_err(|e| e.to_string())?,
                path: path.to_owned(),
                description: String::new(),
                tags: list(tags).iter().map(to_text).collect(),
                server: None,
                parameters: Vec::new(),
                body: None,
                security: None,
            });
        }
    }
    Ok(operations)
}

/// Reads the rest of each outline. Whatever is skipped or left open is added to `problems`.
pub(crate) fn complete(
    documents: &Documents,
    outlines: Vec<Operation>,
    problems: &mut Vec<String>,
) -> Result<Vec<Operation>, String> {
    let root = documents.main()?;
    let mut schemas = Schemas::new(documents);
    let mut operations = Vec::new();
    for outline in outlines {
        let method = outline.method.as_str().to_lowercase();
        let path = outline.path.clone();
        let item = &root["paths"][&path];
        let mut gaps = Vec::new();
        let mut reader = Reader {
            documents,
            root,
            item: documents.follow(item).unwrap_or(item),
            operation: documents.operation(item, &method)?.unwrap_or(&Value::Null),
            schemas: &mut schemas,
            problems: &mut gaps,
        };
        match reader.read(outline) {
            Ok(operation) => operations.push(operation),
            Err(why) => problems.push(format!("{method} {path} is skipped: {why}")),
        }
        let unchecked = |why| format!("{method} {path} has an argument without its schema: {why}");
        problems.extend(gaps.into_iter().take(1).map(unchecked));
        schemas.budget.check()?;
    }
    Ok(operations)
}

struct Reader<'a, 'p> {
    documents: &'a Documents,
    root: &'a Value,
    item: &'a Value,
    operation: &'a Value,
    schemas: &'p mut Schemas<'a>,
    problems: &'p mut Vec<String>,
}

impl<'a> Reader<'a, '_> {
    /// Counts a part that many operations may share, and that each one reads or copies.
    fn count(&mut self, part: &Value) -> Result<(), String> {
        self.schemas.budget.spend(size_of_value(part));
        self.schemas.budget.check()
    }

    fn read(&mut self, outline: Operation) -> Result<Operation, String> {
        let method = &outline.method;
        let path = &outline.path;
        for from in [self.root, self.item, self.operation] {
            for key in ["servers", "security", "consumes", "host", "basePath"] {
                from.get(key).map_or(Ok(()), |part| self.count(part))?;
            }
        }
        let text = |key: &str| {
            self.operation[key]
                .as_str()
                .or(self.item[key].as_str())
                .unwrap_or_default()
        };
        let deprecated = if self.operation["deprecated"] == true {
            "Deprecated."
        } else {
            ""
        };
        let about = [deprecated, text("summary"), text("description")].join(" ");
        let description = format!("{} ({method} {path})", tenon_text::one_line(&about, 800));
        if path.matches('{').count() > MAX_PARAMETERS {
            return Err(format!("it has over {MAX_PARAMETERS} parameters"));
        }
        let declared = self.declared()?;
        let body = match self.root.get("swagger") {
            Some(_) => self.swagger_body(&declared),
            None => self.body()?,
        };
        let security = self.operation.get("security").or(self.root.get("security"));
        Ok(Operation {
            description: description.trim_start().to_owned(),
            server: self.server(),
            parameters: self.parameters(&declared, path, body.is_some()),
            security: security.map(|any| auth::requirements(self.documents, self.root, any)),
            body,
            ..outline
        })
    }

    /// The path's parameters and its own, which replace those of the same name and place.
    fn declared(&mut self) -> Result<Vec<&'a Value>, String> {
        let lists = [self.item, self.operation].map(|from| list(&from["parameters"]));
        let mut declared: Vec<&Value> = Vec::new();
        if lists.iter().map(|all| all.len()).sum::<usize>() > MAX_PARAMETERS {
            return Err(format!("it has over {MAX_PARAMETERS} parameters"));
        }
        for parameter in lists.into_iter().flatten() {
            let parameter = self.documents.follow(parameter)?;
            self.count(&parameter["name"])?;
            // In YAML, `1` and `'1'` are one name.
            let name = |of: &Value| to_text(&of["name"]);
            declared
                .retain(|other| other["in"] != parameter["in"] || name(other) != name(parameter));
            declared.push(parameter);
        }
        Ok(declared)
    }

    fn parameters(&mut self, declared: &[&Value], path: &str, has_body: bool) -> Vec<Parameter> {
        let in_path = path
            .split('{')
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0));
        let in_path: Vec<_> = in_path.collect();
        let is_declared = |name: &&&str| {
            declared
                .iter()
                .any(|p| p["in"] == "path" && p["name"] == **name)
        };
        let undeclared = in_path.iter().filter(|name| !is_declared(name));
        let undeclared: Vec<_> = undeclared
            .map(|name| json!({ "name": name, "in": "path" }))
            .collect();
        let mut parameters: Vec<Parameter> = Vec::new();
        for from in declared.iter().copied().chain(&undeclared) {
            let name = to_text(&from["name"]);
            let location = match Location::named(&from["in"]) {
                Some(Location::Header) if RESERVED_HEADERS.contains(&&*name.to_lowercase()) => {
                    continue;
                }
                Some(Location::Path) if !in_path.contains(&name.as_str()) => continue,
                Some(location) if !name.is_empty() => location,
                _ => continue,
            };
            if parameters
                .iter()
                .any(|other| other.name == name && other.location == location)
            {
                continue;
            }
            let mut argument = name.clone();
            while (has_body && argument == "body")
                || parameters.iter().any(|p| p.argument == argument)
            {
                argument = format!("{argument}_{}", to_text(&from["in"]));
            }
            parameters.push(Parameter {
                style: Style::of(from, location, self.root.get("swagger").is_some()),
                required: location == Location::Path || from["required"] == true,
                schema: self.schema_of(from),
                name,
                argument,
                location,
            });
        }
        parameters
    }

    /// In Swagger, a parameter is its own schema.
    fn schema_of(&mut self, parameter: &Value) -> Value {
        let content = parameter["content"]
            .as_object()
            .and_then(|all| all.values().next());
        let from = content
            .unwrap_or(parameter)
            .get("schema")
            .unwrap_or(parameter);
        let mut schema = self.schemas.convert(from, self.problems);
        schema::describe(&mut schema, &parameter["description"]);
        schema.into()
    }

    fn body(&mut self) -> Result<Option<Body>, String> {
        let body = self.documents.follow(&self.operation["requestBody"])?;
        let offered = body["content"].as_object().into_iter().flat_map(Map::keys);
        let Some(media) = Body::best_media(offered.map(String::as_str)) else {
            return Ok(None);
        };
        let content = &body["content"][media];
        self.count(&content["encoding"])?;
        let mut schema = self.schemas.convert(&content["schema"], self.problems);
        schema::describe(&mut schema, &body["description"]);
        let encodings = content["encoding"].as_object().cloned().unwrap_or_default();
        Ok(Some(Body::new(
            media,
            schema,
            body["required"] == true,
            encodings,
        )))
    }

    fn swagger_body(&mut self, declared: &[&Value]) -> Option<Body> {
        let consumes = list(
            self.operation
                .get("consumes")
                .unwrap_or(&self.root["consumes"]),
        );
        if let Some(body) = declared.iter().find(|parameter| parameter["in"] == "body") {
            let media = Body::best_media(consumes.iter().filter_map(Value::as_str));
            let schema = self
                .schema_of(body)
                .as_object()
                .cloned()
                .unwrap_or_default();
            let media = media.unwrap_or("application/json");
            return Some(Body::new(
                media,
                schema,
                body["required"] == true,
                Map::new(),
            ));
        }
        let mut properties = Map::new();
        let mut required = Vec::new();
        let mut encodings = Map::new();
        for field in declared
            .iter()
            .filter(|parameter| parameter["in"] == "formData")
        {
            let name = to_text(&field["name"]);
            properties.insert(name.clone(), self.schema_of(field));
            required.extend((field["required"] == true).then(|| name.clone()));
            if field["type"] == "array" {
                let format = field
                    .get("collectionFormat")
                    .unwrap_or(&json!("csv"))
                    .clone();
                encodings.insert(name, json!({ "collectionFormat": format }));
            }
        }
        let accepts = |media: &str| consumes.iter().any(|one| one == media);
        let multipart = properties.values().any(schema::is_file)
            || (accepts(Body::MULTIPART) && !accepts(Body::FORM));
        let media = if multipart {
            Body::MULTIPART
        } else {
            Body::FORM
        };
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        let schema = schema
            .as_object()
            .cloned()
            .filter(|_| !properties.is_empty())?;
        Some(Body::new(media, schema, !required.is_empty(), encodings))
    }

    fn server(&self) -> Option<Url> {
        let mut url = String::from("/");
        let servers =
            [self.operation, self.item, self.root].map(|from| list(&from["servers"]).first());
        if let Some(server) = servers.into_iter().flatten().next() {
            url = filled(server["url"].as_str()?, &server["variables"])?;
        } else if self.root.get("swagger").is_some() {
            url = self.root["basePath"].as_str().unwrap_or("/").to_owned();
            if let Some(host) = self.root["host"].as_str() {
                let schemes = list(
                    self.operation
                        .get("schemes")
                        .unwrap_or(&self.root["schemes"]),
                );
                let is_plain = match schemes {
                    [] => self.documents.root.scheme() == "http",
                    schemes => !schemes.contains(&"https".into()),
                };
                url = format!("{}://{host}{url}", if is_plain { "http" } else { "https" });
            }
        }
        self.documents.root.join(&url).ok().filter(is_web)
    }
}

/// A server's URL with its variables' defaults, which are not searched for variables in turn.
fn filled(template: &str, variables: &Value) -> Option<String> {
    const MAX_URL_LENGTH: usize = 8 << 10;
    let mut pieces = template.split('{');
    let mut url = pieces.next()?.to_owned();
    for piece in pieces {
        let known = |(name, rest)| Some((variables.get(name)?, rest));
        match piece.split_once('}').and_then(known) {
            Some((variable, rest)) => url.extend([&to_text(&variable["default"]), rest]),
            None => url.extend(["{", piece]),
        }
        if url.len() > MAX_URL_LENGTH {
            return None;
        }
    }
    Some(url)
}
