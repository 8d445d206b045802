//! From inputs to a configuration that is ready to be put in force.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use model::{DiscoverySettings, Profile};

use crate::configuration::Configuration;
use crate::definition::{ResourceDefinition, ReviewStatus};
use crate::inputs::Inputs;
use crate::live_server::{LiveServer, ServerFactory};
use crate::scope::{Endpoint, Scope};
use crate::skills::prepare_skills;

pub struct Compiler {
    pub servers: ServerFactory,
    pub discovery: DiscoverySettings,
}

impl Compiler {
    /// Servers that are as in `current` are kept as they are. It can take seconds, so run it off the workers.
    pub async fn compile(
        &self,
        inputs: Inputs,
        current: &Configuration,
    ) -> Result<Configuration, store::Error> {
        tracing::debug!("compiling a configuration");
        let definitions = &inputs.definitions;
        let defined_servers =
            definitions.values().filter_map(|defined| Some((defined, defined.resource.as_server()?)));
        let preparing = Vec::from_iter(defined_servers.map(|(defined, server)| {
            let (running, inputs) = (current.servers.get(server.name.as_str()), &inputs);
            async move {
                let live = match running.filter(|running| running.runs(defined, inputs)) {
                    Some(unchanged) => unchanged.clone(),
                    None => Arc::new(
                        LiveServer::prepare(&self.servers, defined, server, inputs, running.map(Arc::as_ref))
                            .await?,
                    ),
                };
                Ok::<_, store::Error>((server.name.to_string(), live))
            }
            .boxed()
        }));
        // The database fetches one stored catalog while the one before it is read.
        let servers = stream::iter(preparing).buffered(2).try_collect().await?;
        let is_served =
            |defined: &&Arc<ResourceDefinition>| defined.ownership.review_status != ReviewStatus::Pending;
        let [before, after] =
            [&current.inputs.definitions, definitions].map(|all| all.values().map(Arc::as_ptr));

        let policy = match before.eq(after) {
            true => current.policy.clone(),
            false => Arc::new(
                current
                    .policy
                    .successor(definitions.values().filter(is_served).map(|defined| &defined.resource))
                    .map_err(store::Error::unreadable)?,
            ),
        };
        let profiles = definitions.values().filter_map(|defined| defined.resource.as_profile());
        let built_in = Profile::BUILT_IN.into_iter().filter_map(|discovery| {
            Some((
                Scope::Profile(discovery.as_str().parse().ok()?),
                Endpoint { discovery, scripts: self.discovery.scripts, ..Endpoint::default() },
            ))
        });
        let endpoints =
            profiles.map(|profile| (Scope::Profile(profile.name.clone()), profile.into())).chain(built_in);
        let endpoints = Arc::new(endpoints.chain([(Scope::All, Endpoint::from(&self.discovery))]).collect());
        let skills = prepare_skills(&self.servers.store, &inputs, &current.skills).await?;
        tracing::debug!("compiled a configuration");
        Ok(Configuration { inputs, policy, endpoints, servers, skills })
    }
}
