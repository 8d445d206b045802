//! A server's `include`, `exclude` and `overrides`, applied to the tools of any backend.

mod mirrors;
mod overrides;
mod unmatched;

use std::cell::RefCell;

use model::{Selector, Server};
use openapi::Candidate;
use policy::Glob;

pub use self::unmatched::first_unknown_name;
use crate::listing::{Binding, Listing, Skipped};

/// A listing that has been through [`Curation::finish`]. A connector must return one, so none can forget `exclude`.
pub(crate) struct CuratedListing(Listing);

impl From<CuratedListing> for Listing {
    fn from(curated: CuratedListing) -> Self {
        curated.0
    }
}

/// The choice of one server's tools, which remembers what it left out, and by which entries of `exclude`.
pub(crate) struct Curation<'a> {
    server: &'a Server,
    excluded: RefCell<Vec<String>>,
    /// For each entry of `include`, whether it has matched.
    included: RefCell<Vec<bool>>,
    /// For each entry of `exclude` that has matched nothing yet, the tools that it nearly matches.
    near_misses: RefCell<Vec<Option<Vec<String>>>>,
}

impl<'a> Curation<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self {
            server,
            excluded: RefCell::default(),
            included: vec![false; server.include.as_ref().map_or(0, Vec::len)].into(),
            near_misses: vec![Some(Vec::new()); server.exclude.len()].into(),
        }
    }

    /// `operation` is absent for a backend that is not REST.
    pub fn is_wanted(&self, name: &str, operation: Option<&Candidate<'_>>) -> bool {
        let include = self.server.include.as_ref();
        let fits = |pattern: &str, text: &str| Glob::new(pattern).matches(text);
        let mut is_wanted = include.is_none();
        for (selector, has_matched) in include.into_iter().flatten().zip(&mut *self.included.borrow_mut()) {
            if !(is_wanted && *has_matched) && selects(selector, name, operation, &fits) {
                (*has_matched, is_wanted) = (true, true);
            }
        }
        for (selector, near_misses) in self.server.exclude.iter().zip(&mut *self.near_misses.borrow_mut()) {
            if selects(selector, name, operation, &fits) {
                (*near_misses, is_wanted) = (None, false);
            } else if let Some(names) = near_misses
                && selects(selector, name, operation, &model::is_similar)
            {
                names.push(name.to_owned());
            }
        }
        if !is_wanted {
            self.excluded.borrow_mut().push(name.to_owned());
        }
        is_wanted
    }

    /// A tool whose override can't be applied is not offered: it might lack the fixed argument that makes it safe.
    pub fn finish(self, mut listing: Listing) -> CuratedListing {
        let Listing { tools, skipped, .. } = &mut listing;
        tools.retain_mut(|tool| {
            let name = tool.name();
            // A document's operations were chosen as it was imported.
            if !matches!(tool.binding, Some(Binding::Operation(_))) && !self.is_wanted(&name, None) {
                return false;
            }
            let mut changes = overrides::of(self.server, &name, tool);
            if let Err(why) = mirrors::fix(self.server, tool, &mut changes) {
                skipped.push(Skipped { name, reason: why.to_string() });
                return false;
            }
            let Some(changes) = changes.filter(|changes| !changes.has_only_labels()) else { return true };
            overrides::apply(tool, &changes)
                .map_err(|why| {
                    skipped.push(Skipped { name, reason: format!("its override can't be applied: {why}") })
                })
                .is_ok()
        });
        listing.excluded = self.excluded.into_inner();
        unmatched::withhold(self.server, self.near_misses.into_inner(), &mut listing);
        unmatched::note_inclusions(self.server, &self.included.into_inner(), &mut listing);
        CuratedListing(listing)
    }
}

fn selects(
    Selector { id, tag, path, method }: &Selector,
    name: &str,
    operation: Option<&Candidate<'_>>,
    fits: &dyn Fn(&str, &str) -> bool,
) -> bool {
    id.as_ref().is_none_or(|id| {
        fits(id, name) || operation.and_then(Candidate::id).is_some_and(|written| fits(id, written))
    }) && tag
        .as_ref()
        .is_none_or(|tag| operation.is_some_and(|operation| operation.tags().any(|own| fits(tag, own))))
        && path.as_ref().is_none_or(|path| operation.is_some_and(|operation| fits(path, operation.path)))
        && method.as_ref().is_none_or(|method| {
            operation.is_some_and(|operation| Glob::new(&method.to_uppercase()).matches(&operation.method))
        })
}
