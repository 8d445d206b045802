//! What one server offers, ready to list and to call.

use std::collections::{HashMap, HashSet};

use backend::{About, Listing, Skipped};
use model::{Item, ItemKind};
use protocol::{Entry, Era, List, ToolDefinition};
use serde_json::value::RawValue;

use crate::arguments::InputSchema;
use crate::exposed_name::exposed_name;
use crate::tool::Tool;
use crate::{sha256, uri};

#[derive(Default)]
pub(crate) struct Catalog {
    pub about: About,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Listed>,
    pub resources: Vec<Listed>,
    pub templates: Vec<Listed>,
    pub skipped: Vec<Skipped>,
    by_name: HashMap<String, usize>,
}

/// A prompt, a resource or a template.
pub(crate) struct Listed {
    pub entry: Entry,
    kind: ItemKind,
    /// Its name or URI on `/mcp`.
    pub exposed_key: String,
    hash: [u8; 32],
}

/// A member of any of the four lists.
#[derive(Clone, Copy)]
pub(crate) enum Offered<'a> {
    Tool(&'a Tool),
    Listed(&'a Listed),
}

impl Catalog {
    pub fn new(server: &str, listing: Listing, name_length: usize) -> Self {
        let mut catalog = Self { about: listing.about, skipped: listing.skipped, ..Self::default() };
        let mut exposed_names = HashSet::new();
        // `vet` has set aside the definitions that don't parse.
        for tool in listing.tools.into_iter().filter_map(|listed| Tool::new(server, listed, name_length)) {
            if exposed_names.insert(tool.exposed_name.clone()) {
                catalog.by_name.insert(tool.name().to_owned(), catalog.tools.len());
                catalog.tools.push(tool);
            } else {
                let reason = format!("an earlier tool is named {} too", tool.exposed_name);
                catalog.skipped.push(Skipped { name: tool.name().to_owned(), reason });
            }
        }
        let in_uri = |key: &str| uri::merged(server, key);
        catalog.prompts =
            catalog.read(List::Prompts, &listing.prompts, |name| exposed_name(server, name, name_length));
        catalog.resources = catalog.read(List::Resources, &listing.resources, in_uri);
        catalog.templates = catalog.read(List::Templates, &listing.templates, in_uri);
        catalog
    }

    fn read(
        &mut self,
        list: List,
        entries: &[Box<RawValue>],
        expose: impl Fn(&str) -> String,
    ) -> Vec<Listed> {
        let kind = if list == List::Prompts { ItemKind::Prompt } else { ItemKind::Resource };
        let (mut read, mut keys) = (Vec::new(), HashSet::new());
        for json in entries.iter().map(|json| json.get()) {
            match Entry::parse(list, json).map(|entry| (expose(entry.key()), entry)) {
                Ok((exposed_key, entry)) if keys.insert(exposed_key.clone()) => {
                    read.push(Listed { entry, kind, exposed_key, hash: sha256(&[json]) });
                }
                Ok((_, entry)) => {
                    self.skipped.push(Skipped {
                        name: kind.named(entry.key()).to_string(),
                        reason: "it is listed twice".into(),
                    });
                }
                Err(reason) => self.skipped.push(Skipped { name: kind.named("").to_string(), reason }),
            }
        }
        read
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(|index| &self.tools[*index])
    }

    pub fn each(&self, list: List) -> impl Iterator<Item = Offered<'_>> {
        let (tools, listed): (&[Tool], &[Listed]) = match list {
            List::Tools => (&self.tools, &[]),
            List::Prompts => (&[], &self.prompts),
            List::Resources => (&[], &self.resources),
            List::Templates => (&[], &self.templates),
        };
        tools.iter().map(Offered::Tool).chain(listed.iter().map(Offered::Listed))
    }
}

impl<'a> Offered<'a> {
    pub fn item(self) -> Item<'a> {
        match self {
            Self::Tool(tool) => tool.item(),
            Self::Listed(listed) => listed.kind.named(listed.entry.key()),
        }
    }

    pub fn hash(self) -> &'a [u8; 32] {
        match self {
            Self::Tool(tool) => &tool.hash,
            Self::Listed(listed) => &listed.hash,
        }
    }

    /// Appends it to a list: that of `/mcp` if `is_merged`, and else its server's own.
    pub fn write(self, list: &mut String, is_merged: bool, era: Era) {
        match self {
            Self::Tool(tool) if is_merged => tool.listed().write(list, &tool.exposed_name, era),
            Self::Tool(tool) => tool.definition.write(list, tool.name(), era),
            Self::Listed(listed) => {
                listed.entry.write(list, if is_merged { &listed.exposed_key } else { listed.entry.key() })
            }
        }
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
        skipped.push(Skipped { name: model::clip(&tool.name(), 256).to_owned(), reason });
        false
    });
}
