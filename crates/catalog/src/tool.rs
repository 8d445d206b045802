//! One tool of a catalog.

mod signature;

use std::sync::OnceLock;

use backend::{Binding, Curated, ListedTool, Repairs};
use definitions::{InputSchema, SchemaError};
use model::digest::Digest;
use model::{CallError, Item, ItemKind, abridge};
use policy::Hints;
use protocol::ToolDefinition;
use protocol::json::{RawObject, items, rewrite, rewrite_string};

use crate::exposed_name::exposed_name;
use crate::schema_keys::SchemaKeys;
use crate::uri;

const MAX_LISTED_DESCRIPTION_BYTES: usize = 2000;

pub struct Tool {
    pub definition: ToolDefinition,
    /// As its backend gave it, if it had to be repaired. This is what is pinned and reviewed.
    original: Option<Box<ToolDefinition>>,
    /// What arguments must meet, if that is not the listed input schema.
    checked_schema: Option<String>,
    /// For `/mcp`, if it names an app's page, whose URI differs there.
    merged_definition: Option<Box<ToolDefinition>>,
    /// For lists there, if its description is too long or model APIs would refuse its input schema.
    listed_definition: Option<Box<ToolDefinition>>,
    pub is_abridged: bool,
    /// Its annotations if they are trusted, and else the worst.
    pub hints: Hints,
    /// Hosts keep it from the model, for an app's page alone. So do the meta-tools.
    pub is_app_only: bool,
    signature: OnceLock<String>,
    schema_keys: OnceLock<SchemaKeys>,
    pub exposed_name: String,
    pub hash: Digest,
    pub binding: Option<Box<Binding>>,
    pub curated: Option<Box<Curated>>,
    /// The other names by which it can be restricted: an operation id that it shares, and its `rename`.
    pub aliases: Vec<String>,
    /// Compiled at the first call: most tools of a large catalog are never called.
    schema: OnceLock<Result<Box<InputSchema>, SchemaError>>,
}

impl Tool {
    /// Of a listing that has been vetted.
    pub fn new(
        server: &str,
        ListedTool { definition: given, binding, curated, shared_name, hash, repairs, .. }: ListedTool,
        name_length: usize,
        trusts_annotations: bool,
    ) -> Option<Self> {
        let Repairs { definition: repaired, model_schema, checked_schema } = *repairs.unwrap_or_default();
        let read = |json: &str| Some(Box::new(ToolDefinition::of_repaired(&RawObject::parse(json).ok()?)));
        let json = repaired.as_deref().unwrap_or(given.get());
        let members = RawObject::parse(json).ok()?;
        let definition = ToolDefinition::of_repaired(&members);
        let annotations = members.object("annotations").ok().filter(|_| trusts_annotations);
        let hints = Hints::stated(|name| annotations.as_ref()?.get(name)?.parse().ok());
        let merged = with_merged_page(server, json);
        let merged_json = merged.as_deref().unwrap_or(json);
        let abridged = with_short_description(merged_json);
        let for_models = model_schema.and_then(|schema| {
            rewrite(abridged.as_deref().unwrap_or(merged_json), &["inputSchema"], &|_| Some(schema.clone()))
        });
        let rename = curated.as_ref().and_then(|curated| curated.rename.clone());
        Some(Self {
            original: repaired.as_ref().and_then(|_| read(given.get())),
            checked_schema,
            merged_definition: merged.as_deref().and_then(read),
            listed_definition: for_models.as_deref().or(abridged.as_deref()).and_then(read),
            is_abridged: abridged.is_some(),
            hints,
            is_app_only: is_app_only(&members),
            signature: OnceLock::new(),
            schema_keys: OnceLock::new(),
            exposed_name: exposed_name(server, rename.as_deref().unwrap_or(definition.name()), name_length),
            hash: hash?.0,
            schema: OnceLock::new(),
            definition,
            binding: binding.map(Box::new),
            curated,
            aliases: shared_name.into_iter().chain(rename).collect(),
        })
    }

    pub fn name(&self) -> &str {
        self.definition.name()
    }

    pub fn item(&self) -> Item<'_> {
        ItemKind::Tool.named(self.name())
    }

    /// What rules and locks decide on.
    pub fn target<'a>(&'a self, server: &'a str) -> policy::Target<'a> {
        policy::Target { server, item: self.item(), aliases: &self.aliases, hints: self.hints }
    }

    pub fn as_given(&self) -> &ToolDefinition {
        self.original.as_deref().unwrap_or(&self.definition)
    }

    /// As `describe_tools` gives it.
    pub fn merged(&self) -> &ToolDefinition {
        self.merged_definition.as_deref().unwrap_or(&self.definition)
    }

    /// As `/mcp` lists it.
    pub fn listed(&self) -> &ToolDefinition {
        self.listed_definition.as_deref().unwrap_or(self.merged())
    }

    pub fn is_for_app(&self) -> bool {
        self.merged_definition.is_some() || self.is_app_only
    }

    pub fn has_output_schema(&self) -> bool {
        self.as_given().members().get("outputSchema").is_some()
    }

    pub fn listed_size(&self) -> usize {
        self.listed().size() + self.exposed_name.len()
    }

    pub fn tokens(&self) -> usize {
        model::tokens_in(self.listed_size())
    }

    /// What it is for, in a line.
    pub fn summary(&self) -> String {
        signature::summary(self)
    }

    pub fn signature(&self) -> &str {
        self.signature.get_or_init(|| signature::of(self))
    }

    /// The backend's own, with the arguments that callers don't see.
    pub fn input_schema(&self) -> &str {
        self.checked_schema.as_deref().unwrap_or_else(|| self.definition.input_schema())
    }

    pub fn schema_keys(&self) -> &SchemaKeys {
        self.schema_keys.get_or_init(|| {
            SchemaKeys::of_tool(self.input_schema(), self.definition.members().get("outputSchema"))
        })
    }

    pub fn schema(&self) -> Result<&InputSchema, CallError> {
        let compiled = self.schema.get_or_init(|| InputSchema::compile(self.input_schema()).map(Box::new));
        compiled
            .as_deref()
            .map_err(|why| CallError::unavailable("The tool's schema can't be used", why.to_string()))
    }
}

fn with_merged_page(server: &str, definition: &str) -> Option<String> {
    let places: [&[&str]; 2] = [&["_meta", "ui", "resourceUri"], &["_meta", "ui/resourceUri"]];
    places.into_iter().filter(|_| definition.contains("resourceUri")).fold(None, |changed, place| {
        rewrite_string(changed.as_deref().unwrap_or(definition), place, &|page| {
            Some(uri::merged(server, page))
        })
        .or(changed)
    })
}

fn with_short_description(definition: &str) -> Option<String> {
    let shorten = |text: &str| {
        (text.len() > MAX_LISTED_DESCRIPTION_BYTES)
            .then(|| abridge(text, MAX_LISTED_DESCRIPTION_BYTES, "… (describe_tools has the rest)"))
    };
    (definition.len() > MAX_LISTED_DESCRIPTION_BYTES)
        .then(|| rewrite_string(definition, &["description"], &shorten))?
}

fn is_app_only(members: &RawObject<'_>) -> bool {
    let viewers = || items(members.object("_meta").ok()?.object("ui").ok()?.get("visibility")?);
    viewers().is_some_and(|viewers| !viewers.contains(&"\"model\""))
}
