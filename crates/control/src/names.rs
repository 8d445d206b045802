//! The names of principals and clients, for people to read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use authn::ApiKeys;
use futures_util::future::BoxFuture;
use model::Identity;
use oauth::Clients;
use pipeline::SeenUsers;

/// In one lookup. Further ones are shown as they are.
const MAX_IDS: usize = 1000;

pub struct NameLookup {
    pub seen: Arc<SeenUsers>,
    pub api_keys: Arc<ApiKeys>,
    pub clients: Arc<Clients>,
}

/// What some ids are called. No name in it can pass for an id, and no decision rests on one.
#[derive(Clone, Debug, Default)]
pub struct Names {
    people: HashMap<String, Identity>,
    names: HashMap<String, String>,
    /// Of the ids that share their name with another, the name with the id.
    distinct: HashMap<String, String>,
}

impl NameLookup {
    /// It checks no permission, so give it only ids that the reader is shown anyway, and never one that they typed.
    /// If the database fails, the ids stand for themselves.
    pub fn of(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> BoxFuture<'_, Names> {
        let ids = BTreeSet::from_iter(ids.into_iter().map(|id| id.as_ref().to_owned()));
        Box::pin(self.look_up(Vec::from_iter(ids.into_iter().take(MAX_IDS))))
    }

    async fn look_up(&self, ids: Vec<String>) -> Names {
        let mut found = Names::default();
        if let Err(error) = self.find(&ids, &mut found).await {
            tracing::warn!(%error, "cannot look up names, so ids are shown");
        }
        found.tell_apart();
        found
    }

    async fn find(&self, ids: &[String], found: &mut Names) -> Result<(), store::Error> {
        let mut users = Vec::new();
        for id in ids {
            let name = match id.split_once(':') {
                Some(("user", _)) => {
                    users.push(id.as_str());
                    None
                }
                Some(("key", key)) => self
                    .api_keys
                    .matching(|row| row.id == key)
                    .pop()
                    .map(|row| format!("API key of {}", row.service)),
                _ => self.clients.name(id).await?,
            };
            found.names.extend(name.map(|name| (id.clone(), name)));
        }
        if !users.is_empty() {
            for person in self.seen.among(&users).await? {
                found.names.extend(person.readable_names().next().map(|name| (person.id.clone(), name)));
                found.people.insert(person.id.clone(), person);
            }
        }
        Ok(())
    }
}

impl Names {
    /// A person's name or email, a client's name, or else the id. Two ids never read the same.
    pub fn of<'a>(&'a self, id: &'a str) -> &'a str {
        self.distinct.get(id).map(String::as_str).or(self.get(id)).unwrap_or(id)
    }

    /// The name alone, for where the id is beside it.
    pub fn get(&self, id: &str) -> Option<&str> {
        self.names.get(id).map(String::as_str)
    }

    /// The name and the email, as the person's issuer gave them.
    pub(crate) fn of_person(&self, id: &str) -> (Option<String>, Option<String>) {
        self.people.get(id).map(|person| (person.name.clone(), person.email.clone())).unwrap_or_default()
    }

    fn tell_apart(&mut self) {
        let mut bearers = HashMap::<&str, usize>::new();
        self.names.values().for_each(|name| *bearers.entry(name).or_default() += 1);
        let shared = self.names.iter().filter(|(_, name)| bearers[name.as_str()] > 1);
        self.distinct = shared.map(|(id, name)| (id.clone(), format!("{name} ({id})"))).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_are_told_apart_by_their_ids() {
        let names = [("user:a/1", "Ann"), ("user:a/2", "Ann"), ("user:a/3", "Bo")];
        let mut names =
            Names { names: names.map(|(id, name)| (id.into(), name.into())).into(), ..Names::default() };
        names.tell_apart();
        assert_eq!(
            ["user:a/2", "user:a/3", "service:bot"].map(|id| names.of(id)),
            ["Ann (user:a/2)", "Bo", "service:bot"]
        );
    }
}
