use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use model::digest::Digest;
use model::{Issuer, NamedSecret, ResourceKind};
use policy::Locks;
use store::SkillVersionRow;

use crate::definition::ResourceDefinition;

pub type Definitions = BTreeMap<(ResourceKind, String), Arc<ResourceDefinition>>;

/// All that a configuration is compiled from.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The store's revision that this reflects.
    pub revision: i64,
    pub definitions: Arc<Definitions>,
    pub secrets: Arc<[NamedSecret]>,
    pub issuers: Arc<[Issuer]>,
    /// The publisher replaces them with the latest whenever it publishes.
    pub locks: Arc<Locks>,
    /// The hashes that are accepted of each server.
    pub pins: HashMap<String, Arc<HashSet<Digest>>>,
    /// The one of each skill that was last put in force.
    pub skill_versions: HashMap<String, SkillVersionRow>,
}
