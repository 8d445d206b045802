use std::collections::HashSet;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use crate::{Document, Flaw, Operation, Place, Routes, body, parameters, schema};

const MAX_TOOLS: usize = 20_000;
const MAX_TOOLS_BYTES: usize = 64 * 1024 * 1024;
const METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];

#[derive(Debug, Default)]
pub struct Options {
    /// The parameter that carries the gateway's credential, which callers must not be able to set.
    pub reserved: Option<(Place, String)>,
}

#[derive(Debug, Default)]
pub struct Import {
    pub tools: Vec<ImportedTool>,
    /// Each operation that could not become a tool, by the name that it would have had.
    pub skipped: Vec<(String, Flaw)>,
    pub routes: Routes,
}

#[derive(Debug)]
pub struct ImportedTool {
    /// An MCP tool definition.
    pub definition: Box<RawValue>,
    pub operation: Operation,
}

/// A tool's arguments, while they are gathered from parameters and the body.
#[derive(Default)]
pub(crate) struct Inputs {
    properties: Map<String, Value>,
    required: Vec<String>,
    /// The schema of undeclared arguments, if the body takes any.
    pub others: Option<Value>,
}

impl Inputs {
    /// Adds an argument and returns its name, which has `place` in front if `name` was taken.
    pub fn add(&mut self, name: &str, place: &str, schema: Value, required: bool) -> String {
        let mut argument = name.to_owned();
        while self.properties.contains_key(&argument) {
            argument = format!("{place}_{argument}");
        }
        self.properties.insert(argument.clone(), schema);
        if required {
            self.required.push(argument.clone());
        }
        argument
    }

    fn into_schema(self) -> Value {
        let mut schema = json!({"type": "object", "properties": self.properties});
        if !self.required.is_empty() {
            schema["required"] = self.required.into();
        }
        // An argument with nowhere to go is refused, not dropped.
        match self.others.unwrap_or(Value::Bool(false)) {
            Value::Bool(true) => {}
            others => schema["additionalProperties"] = others,
        }
        schema
    }
}

/// A copy of `schema` with the prose of the parameter or body that it belongs to.
pub(crate) fn described(schema: &Value, owner: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    if let Some(description) = owner.get("description").filter(|text| text.is_string()) {
        schema.insert("description".into(), description.clone());
    }
    schema.into()
}

impl Document {
    /// One bad operation is skipped; it never sinks the rest.
    pub fn import(&self, options: &Options) -> Import {
        let mut import = Import::default();
        let (mut names, mut bytes) = (HashSet::new(), 0);
        let paths = self.root["paths"].as_object().into_iter().flatten();
        for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            let pointer = format!("/paths/{}", path.replace('~', "~0").replace('/', "~1"));
            let item = match self.resolve(item) {
                Ok(item) => item,
                Err(reason) => {
                    import.skipped.push((path.clone(), Flaw::at(&pointer, reason)));
                    continue;
                }
            };
            for method in METHODS.into_iter().filter(|method| item[method].is_object()) {
                let name = tool_name(method, path, &item[method]);
                import.routes.0.push((method.to_uppercase(), path.clone()));
                // Each tool has its own copy of the schemas that it shares with others.
                let tool = if import.tools.len() == MAX_TOOLS || bytes > MAX_TOOLS_BYTES {
                    Err(format!(
                        "the limit of {MAX_TOOLS} tools or {MAX_TOOLS_BYTES} bytes of them is reached"
                    ))
                } else if names.insert(name.clone()) {
                    self.tool(&name, method, path, item, options)
                } else {
                    Err("another operation has the same id".into())
                };
                match tool {
                    Ok(tool) => {
                        bytes += tool.definition.get().len();
                        import.tools.push(tool);
                    }
                    Err(reason) => {
                        import.skipped.push((name, Flaw::at(&format!("{pointer}/{method}"), reason)))
                    }
                }
            }
        }
        import
    }

    fn tool(
        &self,
        name: &str,
        method: &str,
        path: &str,
        item: &Value,
        options: &Options,
    ) -> Result<ImportedTool, String> {
        if !path.starts_with('/') || path.contains(['?', '#']) {
            return Err("a path starts with `/` and has no query".into());
        }
        let source = &item[method];
        let mut inputs = Inputs::default();
        let parameters = parameters::import(self, path, item, source, options, &mut inputs)?;
        let body = body::import(self, source, &mut inputs)?;
        let operation = Operation { method: method.to_uppercase(), path: path.to_owned(), parameters, body };
        let definition = json!({
            "name": name,
            "description": description(source, &operation),
            "inputSchema": schema::self_contained(self, &inputs.into_schema())?,
            "annotations": annotations(method),
        });
        Ok(ImportedTool {
            definition: to_raw_value(&definition).map_err(|error| error.to_string())?,
            operation,
        })
    }
}

fn tool_name(method: &str, path: &str, source: &Value) -> String {
    match source["operationId"].as_str().map(str::trim).filter(|id| !id.is_empty()) {
        Some(id) => id.to_owned(),
        None => {
            let words =
                path.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
            std::iter::once(method).chain(words).collect::<Vec<_>>().join("_")
        }
    }
}

fn description(source: &Value, operation: &Operation) -> String {
    let prose = |key: &str| source[key].as_str().map(str::trim).filter(|text| !text.is_empty());
    match (prose("summary"), prose("description")) {
        (Some(summary), Some(detail)) if !detail.starts_with(summary) => format!("{summary}\n\n{detail}"),
        (_, Some(text)) | (Some(text), None) => text.to_owned(),
        (None, None) => format!("{} {}", operation.method, operation.path),
    }
}

fn annotations(method: &str) -> Value {
    match method {
        "get" | "head" | "options" => json!({"readOnlyHint": true}),
        "put" | "delete" => json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true}),
        _ => json!({"readOnlyHint": false}),
    }
}
