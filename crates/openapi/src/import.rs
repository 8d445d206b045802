use std::collections::HashSet;

use percent_encoding::utf8_percent_encode;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::error::ImportError;
use crate::inputs::Inputs;
use crate::keywords::Patterns;
use crate::outline::Outlines;
use crate::request::NOT_IN_A_PATH;
use crate::results::ResultTypes;
use crate::{Document, Flaw, Operation, Place, Routes, body, parameters, prose, schema, swagger};

/// Bound (REST APIs): Tools that one document yields.
const MAX_TOOLS: usize = 20_000;
/// Bound (REST APIs): The definitions of one document's tools together.
const MAX_TOOLS_BYTES: usize = 64 * 1024 * 1024;
/// References let a small document hold millions.
///
/// Bound (REST APIs): Operations that are read from one document. Later paths are skipped.
const MAX_OPERATIONS: usize = 50_000;
const MAX_NAME_BYTES: usize = 240;
const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "query", "trace"];

pub struct Options<'a> {
    /// The parameters that carry the gateway's credential and fixed headers, which callers must not be able to set.
    pub reserved: Vec<(Place, String)>,
    /// Without a base URL of the operator's, an operation that names a server of its own can't be sent.
    pub has_base_url: bool,
    pub is_wanted: &'a dyn Fn(&Candidate<'_>) -> bool,
}

/// An operation, before it is a tool.
pub struct Candidate<'a> {
    pub name: String,
    /// In upper case.
    pub method: String,
    pub path: &'a str,
    pub(crate) source: &'a Value,
    item: &'a Value,
    pointer: String,
}

#[derive(Debug, Default)]
pub struct Import {
    pub tools: Vec<ImportedTool>,
    /// Each wanted operation that could not become a tool, by the name that it would have had.
    pub skipped: Vec<(String, Flaw)>,
    pub routes: Routes,
    /// What each `$ref` in an [`Operation::defaults`] is an index into.
    pub shared_defaults: Vec<Value>,
    /// What each [`Operation::result`] is an index into.
    pub shared_results: Vec<Box<RawValue>>,
    outlines: Outlines,
    result_types: ResultTypes,
    names: HashSet<String>,
    bytes: usize,
    patterns: Patterns,
}

#[derive(Debug)]
pub struct ImportedTool {
    /// An MCP tool definition.
    pub definition: Box<RawValue>,
    pub operation: Operation,
    /// Its operation id, if an earlier operation has taken that as its name.
    pub shared_id: Option<String>,
}

impl Candidate<'_> {
    /// As the document writes it, which other operations may share.
    pub fn id(&self) -> Option<&str> {
        self.source["operationId"].as_str()
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.source["tags"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

impl Import {
    /// One bad operation is skipped; it never sinks the rest.
    pub fn add(&mut self, document: &Document, options: &Options<'_>) {
        (self.outlines, self.result_types) = Default::default();
        let mut candidates = self.operations(document);
        // Written ids first, so that no made-up name takes one.
        candidates.sort_by_key(|candidate| candidate.name.is_empty());
        for mut candidate in candidates {
            candidate.name = self.distinct_name(&candidate);
            let declared =
                parameters::declared(document, candidate.item, candidate.source).unwrap_or_default();
            self.routes.add(&candidate.method, split_path(candidate.path).0, |variable| {
                parameters::path_escaping(document, variable, &declared).shapes
            });
            if (options.is_wanted)(&candidate) {
                match self.tool(document, &candidate, options) {
                    Ok(tool) => self.tools.push(tool),
                    Err(reason) => self.skipped.push((candidate.name, Flaw::at(&candidate.pointer, reason))),
                }
            }
        }
    }

    fn operations<'a>(&mut self, document: &'a Document) -> Vec<Candidate<'a>> {
        let mut candidates = Vec::new();
        let paths = document
            .resolve(&document.root["paths"])
            .map_err(|why| self.skipped.push(("paths".into(), Flaw::at("/paths", why))));
        for (path, item) in paths
            .ok()
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
            .filter(|(path, _)| !path.starts_with("x-"))
        {
            if candidates.len() + self.skipped.len() > MAX_OPERATIONS {
                let reason = format!(
                    "the limit of {MAX_OPERATIONS} operations is reached, so this and later paths are not read"
                );
                self.skipped.push((path.clone(), Flaw::at("/paths", reason)));
                break;
            }
            let pointer = format!("/paths/{}", path.replace('~', "~0").replace('/', "~1"));
            let mut resolve = |value, pointer: &str| {
                document
                    .resolve(value)
                    .map_err(|why| self.skipped.push((path.clone(), Flaw::at(pointer, why))))
                    .ok()
            };
            let Some(item) = resolve(item, &pointer) else { continue };
            let usual = item
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| METHODS.contains(&key.to_lowercase().as_str()))
                .map(|(method, source)| (method.as_str(), "", source));
            let others = item["additionalOperations"].as_object().into_iter().flatten();
            for (method, section, source) in
                usual.chain(others.map(|(method, source)| (method.as_str(), "/additionalOperations", source)))
            {
                let pointer = format!("{pointer}{section}/{method}");
                let Some(source) = resolve(source, &pointer) else { continue };
                let name = source["operationId"].as_str().unwrap_or_default().trim().to_owned();
                candidates.push(Candidate {
                    name,
                    method: method.to_uppercase(),
                    path,
                    source,
                    item,
                    pointer,
                });
            }
        }
        candidates
    }

    /// A missing id is made of the method and path. Those also go after an id that is taken.
    fn distinct_name(&mut self, candidate: &Candidate<'_>) -> String {
        let method = candidate.method.to_lowercase();
        let words = [&candidate.name, &method]
            .into_iter()
            .map(String::as_str)
            .chain(candidate.path.split(|character: char| !character.is_alphanumeric()));
        let long = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        let long = model::clip(&long, MAX_NAME_BYTES);
        let numbered = (2..).map(|number| format!("{long}_{number}"));
        let mut names = [candidate.name.clone(), long.to_owned()].into_iter().chain(numbered);
        names.find(|name| !name.is_empty() && self.names.insert(name.clone())).unwrap_or_default()
    }

    fn tool(
        &mut self,
        document: &Document,
        candidate: &Candidate<'_>,
        options: &Options<'_>,
    ) -> Result<ImportedTool, ImportError> {
        let Candidate { name, method, source, .. } = candidate;
        // Each tool has its own copy of the schemas that it shares with others.
        if self.tools.len() == MAX_TOOLS || self.bytes > MAX_TOOLS_BYTES {
            return Err(ImportError::TooManyTools { tools: MAX_TOOLS, bytes: MAX_TOOLS_BYTES });
        }
        if !candidate.path.starts_with('/') || !source.is_object() {
            return Err(ImportError::NotAnOperation);
        }
        if matches!(method.as_str(), "TRACE" | "CONNECT") || method.parse::<http::Method>().is_err() {
            return Err(ImportError::Method(method.clone()));
        }
        let declared = parameters::declared(document, candidate.item, source)?;
        let own_server =
            [source, &candidate.item].into_iter().find_map(|owner| owner["servers"][0]["url"].as_str());
        if let Some(url) =
            own_server.filter(|url| !options.has_base_url && document.root["servers"][0]["url"] != **url)
        {
            return Err(ImportError::OwnServer(url.into()));
        }
        let is_misplaced = |name: &&str| {
            let in_query = candidate
                .path
                .split_once('?')
                .is_some_and(|(_, query)| query.contains(&format!("={{{name}}}")));
            in_query || candidate.path.split('/').any(|segment| segment.strip_prefix(':') == Some(name))
        };
        if let Some(name) = declared
            .iter()
            .filter(|source| parameters::place_of(source) == "path")
            .filter_map(|source| source["name"].as_str())
            .find(is_misplaced)
        {
            return Err(ImportError::MisplacedParameter(name.into()));
        }
        let modernized =
            document.is_swagger().then(|| swagger::modernize(&document.root, source, method, &declared));
        let (declared, request_body) = match &modernized {
            Some((parameters, body)) => (parameters.iter().collect(), body),
            None => (declared, &source["requestBody"]),
        };
        let (mut inputs, (path, fixed_query)) = (Inputs::default(), split_path(candidate.path));
        let mut operation = Operation {
            parameters: parameters::import(document, path, &declared, &options.reserved, &mut inputs)?,
            body: body::import(document, request_body, &mut inputs)?,
            defaults: self
                .outlines
                .of(document, &inputs, &mut self.shared_defaults)
                .map(|all| all.to_string()),
            reserved_query: options
                .reserved
                .iter()
                .find(|(place, _)| *place == Place::Query)
                .map(|(_, name)| name.clone()),
            method: method.clone(),
            path: path.to_owned(),
            fixed_query,
            reply_headers: crate::reply_headers::declared(document, source),
            result: self.result_types.of(document, source, &mut self.shared_results),
        };
        let mut definition =
            json!({"name": name, "description": prose::description(source, method, candidate.path)});
        definition["inputSchema"] = schema::self_contained(document, inputs, &mut self.patterns)?;
        parameters::note_implied(&mut operation.parameters, &definition["inputSchema"]);
        definition["annotations"] = prose::annotations(method);
        let definition = to_raw_value(&definition)?;
        self.bytes += definition.get().len() + operation.reply_headers.iter().map(String::len).sum::<usize>();
        let shared_id =
            candidate.id().map(str::trim).filter(|id| !id.is_empty() && id != name).map(Into::into);
        Ok(ImportedTool { definition, operation, shared_id })
    }
}

/// Documents tell operations on one path apart by a `#fragment`, which is not sent, or a `?query`, which is.
fn split_path(written: &str) -> (&str, Vec<String>) {
    let sent = written.split('#').next().unwrap_or_default();
    let (path, query) = sent.split_once('?').unwrap_or((sent, ""));
    let pairs = query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(['{', '}']));
    // `{?a,b}` at the end is a template for the query parameters.
    (
        path.trim_end_matches('{'),
        pairs.map(|pair| utf8_percent_encode(pair, NOT_IN_A_PATH).to_string()).collect(),
    )
}
