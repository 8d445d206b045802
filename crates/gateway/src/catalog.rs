//! One server's tools, ready to list and to call.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use backend::{About, Listing, Skipped};
use model::{CallError, Server};
use openapi::Operation;
use protocol::json::RawObject;
use protocol::{Era, ToolDefinition};

use crate::arguments::InputSchema;
use crate::exposed_name::exposed_name;
use crate::sha256;

#[derive(Default)]
pub(crate) struct Catalog {
    pub about: About,
    pub tools: Vec<Tool>,
    pub skipped: Vec<Skipped>,
    by_name: HashMap<String, usize>,
}

pub(crate) struct Tool {
    pub definition: ToolDefinition,
    pub exposed_name: String,
    pub hash: [u8; 32],
    pub operation: Option<Operation>,
    /// Compiled at the first call: most tools of a large catalog are never called.
    schema: OnceLock<Result<Box<InputSchema>, String>>,
}

impl Catalog {
    pub fn new(server: &str, listing: Listing, name_length: usize) -> Self {
        let mut catalog = Self { about: listing.about, skipped: listing.skipped, ..Self::default() };
        let mut exposed_names = HashSet::new();
        for listed in listing.tools {
            // `vet` has set aside the definitions that don't parse.
            let Ok(definition) = ToolDefinition::parse(listed.definition.get()) else { continue };
            let name = definition.name().to_owned();
            let exposed_name = exposed_name(server, &name, name_length);
            if !exposed_names.insert(exposed_name.clone()) {
                catalog
                    .skipped
                    .push(Skipped { name, reason: format!("an earlier tool is named {exposed_name} too") });
                continue;
            }
            let mut whole = String::new();
            definition.write(&mut whole, &name, Era::Stateless);
            let route =
                listed.operation.as_ref().map_or(["", ""], |operation| [&operation.method, &operation.path]);
            let hash = sha256(&[&whole, route[0], route[1]]);
            catalog.by_name.insert(name, catalog.tools.len());
            catalog.tools.push(Tool {
                definition,
                exposed_name,
                hash,
                operation: listed.operation,
                schema: OnceLock::new(),
            });
        }
        catalog
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(|index| &self.tools[*index])
    }
}

impl Tool {
    pub fn name(&self) -> &str {
        self.definition.name()
    }

    pub fn schema(&self) -> Result<&InputSchema, CallError> {
        let compiled =
            self.schema.get_or_init(|| InputSchema::compile(self.definition.input_schema()).map(Box::new));
        compiled.as_deref().map_err(|why| CallError::unavailable("The tool's schema can't be used", why))
    }
}

/// Sets aside each tool whose arguments could not be checked, or that would make a client refuse the list.
pub(crate) fn vet(listing: &mut Listing) {
    let Listing { tools, skipped, .. } = listing;
    tools.retain(|tool| {
        let json = tool.definition.get();
        let compiled = ToolDefinition::parse(json).and_then(|definition| {
            InputSchema::compile(definition.input_schema()).map_err(|why| format!("inputSchema: {why}"))
        });
        let Err(reason) = compiled else { return true };
        let name = RawObject::parse(json).ok().and_then(|tool| tool.string("name")).unwrap_or_default();
        skipped.push(Skipped { name: model::clip(&name, 256).to_owned(), reason });
        false
    });
}

/// Imports the document in a server's definition, if it has one, and returns what had to be skipped.
pub fn check_inline_document(server: &Server) -> Result<Vec<Skipped>, String> {
    let mut listing = backend::import_inline_document(server).transpose()?.unwrap_or_default();
    vet(&mut listing);
    Ok(listing.skipped)
}
