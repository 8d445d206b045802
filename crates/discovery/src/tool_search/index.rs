use std::ops::Range;
use std::sync::{Arc, OnceLock};

use catalog::{Edition, ServerCatalog, Snapshot, Tool};
use protocol::Era;
use search::{Document, KeywordIndex, Vectors};

/// Every tool and skill of one snapshot, whoever may use it.
pub(super) struct Index {
    /// Users' own lists are among them.
    pub catalogs: Vec<Arc<ServerCatalog>>,
    /// For each of those, the catalog that its server has for everyone.
    shared: Vec<Arc<ServerCatalog>>,
    /// For each tool, its offer and its place in that catalog. The skills' documents follow these.
    places: Vec<(usize, usize)>,
    skills: Vec<Arc<Edition>>,
    pub keywords: KeywordIndex,
    pub vectors: OnceLock<Vectors>,
}

pub(super) enum Indexed<'a> {
    /// With its place in `offers`.
    Tool(usize, &'a Tool),
    Skill(&'a Arc<Edition>),
}

impl Index {
    pub fn new(snapshot: &Snapshot) -> Self {
        let (catalogs, shared): (Vec<_>, Vec<_>) =
            snapshot.all_lists().map(|(list, shared)| (list.clone(), shared.clone())).unzip();
        let places = catalogs
            .iter()
            .enumerate()
            .flat_map(|(at, catalog)| (0..catalog.items.tools.len()).map(move |place| (at, place)));
        let index = Self {
            places: places.collect(),
            skills: snapshot.configuration.served_skills().cloned().collect(),
            keywords: KeywordIndex::default(),
            vectors: OnceLock::new(),
            catalogs,
            shared,
        };
        Self { keywords: KeywordIndex::new(&index.documents()), ..index }
    }

    /// A change of roles or profiles leaves it as it is.
    pub fn is_of(&self, snapshot: &Snapshot) -> bool {
        let is_same = |(ours, theirs): (&Arc<ServerCatalog>, &Arc<ServerCatalog>)| {
            Arc::ptr_eq(&ours.items, &theirs.items) && ours.description == theirs.description
        };
        self.catalogs.len() == snapshot.all_lists().count()
            && self.catalogs.iter().zip(snapshot.all_lists().map(|(list, _)| list)).all(is_same)
            && self.skills.iter().map(Arc::as_ptr).eq(snapshot.configuration.served_skills().map(Arc::as_ptr))
    }

    /// Each of `catalogs`, if it is the one that this principal has of its server.
    pub fn seen_by<'a>(&'a self, principal: &'a str) -> impl Iterator<Item = Option<&'a ServerCatalog>> {
        let lists = self.catalogs.iter().zip(&self.shared);
        lists.map(move |(list, shared)| {
            Some(shared.seen_by(principal)).filter(|seen| std::ptr::eq(*seen, &**list))
        })
    }

    pub fn numbers(&self) -> Range<usize> {
        0..self.places.len() + self.skills.len()
    }

    pub fn get(&self, document: usize) -> Indexed<'_> {
        match self.places.get(document) {
            Some(&(at, place)) => Indexed::Tool(at, &self.catalogs[at].items.tools[place]),
            None => Indexed::Skill(&self.skills[document - self.places.len()]),
        }
    }

    pub fn documents(&self) -> Vec<Document> {
        let describe = |document| match self.get(document) {
            Indexed::Tool(at, tool) => {
                let (mut json, catalog) = (String::new(), &self.catalogs[at]);
                let rename = tool.curated.as_ref().and_then(|curated| curated.rename.as_deref());
                tool.definition.write(&mut json, rename.unwrap_or(tool.name()), Era::Stateless);
                Document::new(catalog.name(), catalog.description.as_deref(), &json)
                    .exposed_as(&tool.exposed_name)
            }
            Indexed::Skill(skill) => Document::of_skill(
                skill.name(),
                &skill.frontmatter.description,
                &skill.frontmatter.keywords(),
            ),
        };
        self.numbers().map(describe).collect()
    }
}
