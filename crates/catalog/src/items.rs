//! What one server offers, ready to list and to call.

mod personal;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use backend::{About, DiscoveredAs, ListedTool, Listing, Repairs, Skipped};
use definitions::{RepairedTool, Source, readable, repair_entry, repair_tool};
use model::digest::{Digest, sha256};
use model::{Hex, Item, ItemKind};
use protocol::{Entry, Era, List, ToolDefinition};
use serde_json::value::RawValue;

use self::personal::{PersonalItems, reduce_to_outline};
use crate::exposed_name::exposed_name;
use crate::pins::{PinKind, Pinnable, tool_definition};
use crate::schema_keys::SchemaKeys;
use crate::tool::Tool;
use crate::uri;

#[derive(Default)]
pub struct Items {
    pub about: About,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Listed>,
    pub resources: Vec<Listed>,
    pub templates: Vec<Listed>,
    pub skipped: Vec<Skipped>,
    excluded: Vec<String>,
    /// False until its server has said what it offers, even if that is nothing.
    pub is_listed: bool,
    pub instructions_hash: Option<Digest>,
    by_name: HashMap<String, usize>,
    pub personal: PersonalItems,
    /// Its tools have only what any caller may see of a user's list.
    pub is_outline: bool,
}

/// A prompt, a resource or a template.
pub struct Listed {
    pub entry: Entry,
    /// As clients get it, if it had to be repaired.
    repaired: Option<Box<Entry>>,
    kind: ItemKind,
    /// Its name or URI on `/mcp`.
    pub exposed_key: String,
    /// Of a prompt, from its first use on.
    schema_keys: OnceLock<SchemaKeys>,
    pub hash: Digest,
}

/// A member of any of the four lists.
#[derive(Clone, Copy)]
pub enum CatalogItem<'a> {
    Tool(&'a Tool),
    Listed(&'a Listed),
}

impl Items {
    pub fn new(server: &str, mut listing: Listing, name_length: usize, trusts_annotations: bool) -> Self {
        vet(&mut listing);
        let mut personal = PersonalItems::default();
        // A user whose token gives no tools keeps the outline, and so a way to the link.
        let lists =
            std::mem::take(&mut listing.personal).into_iter().filter(|own| !own.listing.tools.is_empty());
        for (place, own) in lists.enumerate() {
            let users = own.users.into_iter().map(|user| (user.principal, (place, user.connection)));
            personal.by_principal.extend(users);
            personal.lists.push(Self::of_vetted(server, own.listing, name_length, trusts_annotations).into());
        }
        Self { personal, ..Self::of_vetted(server, listing, name_length, trusts_annotations) }
    }

    fn of_vetted(server: &str, listing: Listing, name_length: usize, trusts_annotations: bool) -> Self {
        let instructions = listing.about.instructions.as_ref();
        let instructions_hash =
            instructions.map(|text| Pinnable::text(PinKind::Instructions, server, text).hash());
        let mut items = Self {
            about: listing.about,
            skipped: listing.skipped,
            excluded: listing.excluded,
            is_listed: true,
            is_outline: listing.is_outline,
            instructions_hash,
            ..Self::default()
        };
        let mut exposed_names = HashSet::new();
        items.tools.reserve_exact(listing.tools.len());
        // `vet` has set aside the definitions that don't parse.
        for tool in listing
            .tools
            .into_iter()
            .filter_map(|listed| Tool::new(server, listed, name_length, trusts_annotations))
        {
            if exposed_names.insert(tool.exposed_name.clone()) {
                items.by_name.insert(tool.name().to_owned(), items.tools.len());
                items.tools.push(tool);
            } else {
                let reason = format!("an earlier tool is named {} too", tool.exposed_name);
                items.skipped.push(Skipped { name: tool.name().to_owned(), reason });
            }
        }
        let in_uri = |key: &str| uri::merged(server, key);
        items.prompts =
            items.read(List::Prompts, &listing.prompts, |name| exposed_name(server, name, name_length));
        items.resources = items.read(List::Resources, &listing.resources, in_uri);
        items.templates = items.read(List::Templates, &listing.templates, in_uri);
        items
    }

    fn read(
        &mut self,
        list: List,
        entries: &[Box<RawValue>],
        expose: impl Fn(&str) -> String,
    ) -> Vec<Listed> {
        let kind = if list == List::Prompts { ItemKind::Prompt } else { ItemKind::Resource };
        let (mut read, mut keys) = (Vec::new(), HashSet::new());
        for json in entries.iter().map(|json| readable(json.get())) {
            let json = &*json;
            match Entry::parse(list, json).map(|entry| (expose(entry.key()), entry)) {
                Ok((exposed_key, entry)) if keys.insert(exposed_key.clone()) => {
                    let hash =
                        if list == List::Prompts { Pinnable::prompt(&entry).hash() } else { sha256(json) };
                    let repaired = repair_entry(list, json)
                        .and_then(|json| Entry::parse(list, &json).ok())
                        .map(Box::new);
                    read.push(Listed {
                        entry,
                        repaired,
                        kind,
                        exposed_key,
                        hash,
                        schema_keys: OnceLock::new(),
                    });
                }
                Ok((_, entry)) => {
                    self.skipped.push(Skipped {
                        name: kind.named(entry.key()).to_string(),
                        reason: "it is listed twice".into(),
                    });
                }
                Err(why) => {
                    self.skipped.push(Skipped { name: kind.named("").to_string(), reason: why.to_string() })
                }
            }
        }
        read
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(|index| &self.tools[*index])
    }

    /// The names of all tools that the backend has, offered or not.
    pub fn known_names(&self) -> impl Iterator<Item = &str> + Clone {
        let others = self.skipped.iter().map(|tool| &tool.name).chain(&self.excluded);
        let of_users = self.personal.lists.iter().flat_map(|list| &list.tools);
        self.tools.iter().chain(of_users).map(Tool::name).chain(others.map(String::as_str))
    }

    /// A tool or a prompt. Resources need no listing to be read.
    pub fn find(&self, item: Item<'_>) -> Option<CatalogItem<'_>> {
        match item.kind {
            ItemKind::Tool => self.tool(item.name).map(CatalogItem::Tool),
            ItemKind::Prompt => self.each(List::Prompts).find(|prompt| prompt.item() == item),
            ItemKind::Resource | ItemKind::Skill => None,
        }
    }

    /// Those whose hash `is_wanted`.
    fn own_pinnables(&self, server: &str, is_wanted: impl Fn(&Digest) -> bool) -> Vec<Pinnable> {
        let instructions =
            self.about.instructions.iter().map(|text| Pinnable::text(PinKind::Instructions, server, text));
        let tools = self.tools.iter().filter(|tool| is_wanted(&tool.hash)).map(|tool| Pinnable {
            kind: PinKind::Tool,
            name: tool.name().to_owned(),
            definition: tool_definition(
                tool.as_given(),
                tool.binding.as_deref(),
                tool.curated.as_deref(),
                &self.about,
            ),
        });
        let prompts = self.prompts.iter().map(|prompt| Pinnable::prompt(&prompt.entry));
        let others = instructions.chain(prompts).filter(|item| is_wanted(&item.hash()));
        others.chain(tools).collect()
    }

    fn own_hashes(&self) -> impl Iterator<Item = &Digest> {
        let tools = self.tools.iter().map(|tool| &tool.hash);
        tools.chain(self.prompts.iter().map(|prompt| &prompt.hash)).chain(&self.instructions_hash)
    }

    /// What a prompt's definition says of its arguments.
    pub fn prompt_keys(&self, name: &str) -> Option<&SchemaKeys> {
        let prompt = self.prompts.iter().find(|prompt| prompt.entry.key() == name)?;
        Some(prompt.schema_keys.get_or_init(|| SchemaKeys::of_prompt(&prompt.entry)))
    }

    pub fn each(&self, list: List) -> impl Iterator<Item = CatalogItem<'_>> {
        let (tools, listed): (&[Tool], &[Listed]) = match list {
            List::Tools => (&self.tools, &[]),
            List::Prompts => (&[], &self.prompts),
            List::Resources => (&[], &self.resources),
            List::Templates => (&[], &self.templates),
        };
        tools.iter().map(CatalogItem::Tool).chain(listed.iter().map(CatalogItem::Listed))
    }
}

impl<'a> CatalogItem<'a> {
    pub fn item(self) -> Item<'a> {
        match self {
            Self::Tool(tool) => tool.item(),
            Self::Listed(listed) => listed.kind.named(listed.entry.key()),
        }
    }

    pub fn tool(self) -> Option<&'a Tool> {
        if let Self::Tool(tool) = self { Some(tool) } else { None }
    }

    pub fn hash(self) -> &'a Digest {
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
            Self::Listed(listed) => listed
                .repaired
                .as_deref()
                .unwrap_or(&listed.entry)
                .write(list, if is_merged { &listed.exposed_key } else { listed.entry.key() }),
        }
    }
}

/// Makes a listing fit to serve, unless that is done. What was listed to a user is left whole only in their own list.
pub fn vet(listing: &mut Listing) {
    listing.personal.iter_mut().for_each(|own| repair(&mut own.listing));
    repair(listing);
    if listing.about.listed_by == DiscoveredAs::User && !std::mem::replace(&mut listing.is_outline, true) {
        reduce_to_outline(listing);
    }
}

/// Repairs and hashes the tools, and sets aside those that are beyond repair.
fn repair(listing: &mut Listing) {
    if std::mem::replace(&mut listing.is_repaired, true) {
        return;
    }
    let Listing { tools, skipped, about, .. } = listing;
    tools.retain_mut(|tool| {
        let Err(reason) = vet_tool(tool, about) else { return true };
        skipped.push(Skipped { name: model::clip(&tool.name(), 256).to_owned(), reason: reason.to_string() });
        false
    });
}

#[derive(Debug, thiserror::Error)]
enum UnusableTool {
    #[error(transparent)]
    Malformed(#[from] protocol::EntryError),
    #[error(transparent)]
    BeyondRepair(#[from] definitions::Flaw),
    #[error(transparent)]
    NotJson(#[from] serde_json::Error),
}

fn vet_tool(tool: &mut ListedTool, about: &About) -> Result<(), UnusableTool> {
    let json = readable(tool.definition.get());
    // Of a key that is given twice, clients take the last.
    let without_twins = || serde_json::from_str::<serde_json::Value>(&json);
    let definition =
        ToolDefinition::parse(&json).or_else(|_| ToolDefinition::parse(&without_twins()?.to_string()))?;
    let (json, curated) = (definition.to_json(), tool.curated.as_deref());
    let presets =
        curated.into_iter().flat_map(|curated| curated.presets.keys().filter(|name| curated.withholds(name)));
    let source = Source {
        backend_schema: curated.map(|curated| curated.input_schema.as_str()),
        withheld: &presets.map(String::as_str).collect::<Vec<_>>(),
        relies_on_gateway: tool.relies_on_gateway,
        reads_headers: about.revision.is_some_and(|revision| revision.era() == Era::Stateless),
    };
    let RepairedTool { definition: repaired, model_schema, checked_schema } = repair_tool(&json, source)?;
    let repairs = Repairs { definition: repaired, model_schema, checked_schema };
    tool.repairs = (repairs != Repairs::default()).then(|| Box::new(repairs));
    tool.hash = Some(Hex(sha256(tool_definition(&definition, tool.binding.as_ref(), curated, about))));
    tool.definition = RawValue::from_string(json)?;
    Ok(())
}
