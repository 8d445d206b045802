//! The names that a caller's own keys must not be taken for.

use std::collections::HashMap;

/// Names of parameters and fields, each with its owner.
pub(crate) struct TakenNames<T>(HashMap<String, Vec<T>>);

impl<T> TakenNames<T> {
    pub fn new<'a>(names: impl Iterator<Item = (&'a str, T)>) -> Self {
        let mut owners = HashMap::<_, Vec<_>>::new();
        names.for_each(|(name, owner)| owners.entry(name.to_ascii_lowercase()).or_default().push(owner));
        Self(owners)
    }

    /// Many servers also read `owner[]` and `Owner` as `owner`.
    pub fn owners(&self, name: &str) -> impl Iterator<Item = &T> {
        let name = name.to_ascii_lowercase();
        let start = name.split(['[', '=']).next().unwrap_or_default().trim();
        [self.0.get(&name), self.0.get(start)].into_iter().flatten().flatten()
    }
}
