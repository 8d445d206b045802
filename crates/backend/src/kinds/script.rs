//! Scripts as tools. Their calls take the call path, which therefore runs them; here they are listed and given their time.

use std::sync::Arc;

use credentials::DiscoveredAs;
use definitions::defaults::as_declared;
use model::{Mistake, ScriptBackend, ScriptTool, Server, WebUrl};
use policy::Permit;
use protocol::Arguments;
use serde_json::json;
use serde_json::value::to_raw_value;

use super::Setup;
use crate::call::{Call, Reply};
use crate::connector::Connector;
use crate::credential::Credential;
use crate::curation::{CuratedListing, Curation};
use crate::failure::{Failure, Report};
use crate::listing::{About, Binding, ListedTool, Listing, Skipped};
use crate::probe::{Probe, Step};
use crate::resilience::Deadline;

pub(crate) struct ScriptConnector {
    server: Arc<Server>,
}

/// It blocks while an engine reads the code.
pub(super) fn describe(server: &Server, settings: &ScriptBackend) -> std::io::Result<CuratedListing> {
    let errors =
        scripting::check_syntax(&Vec::from_iter(settings.tools.iter().map(|tool| tool.code.as_str())))?;
    let mut listing = Listing::default();
    for (index, (tool, error)) in settings.tools.iter().zip(errors).enumerate() {
        let ScriptTool { name, description, input_schema, output_schema, annotations, code } = tool;
        if let Some(error) = error {
            listing
                .mistakes
                .push(Mistake::at(format!("/script/tools/{index}/code"), format!("in `{name}`, {error}")));
            listing.skipped.push(Skipped { name: name.clone(), reason: error.to_string() });
            continue;
        }
        let mut definition = json!({"name": name, "description": description, "inputSchema": input_schema, "annotations": annotations});
        output_schema.iter().for_each(|schema| definition["outputSchema"] = schema.clone());
        let binding = Binding::Script { code: code.split('\n').map(Into::into).collect() };
        let listed = ListedTool::new(to_raw_value(&definition)?, Some(binding));
        listing.tools.push(ListedTool { relies_on_gateway: true, ..listed });
    }
    Ok(Curation::new(server).finish(listing))
}

impl ScriptConnector {
    pub fn new(setup: &Setup<'_>) -> Self {
        Self { server: setup.server.clone() }
    }
}

impl Connector for ScriptConnector {
    fn lists_with_credential(&self) -> bool {
        false
    }

    async fn list(&self, _: DiscoveredAs, _: &Arc<Credential>) -> Result<CuratedListing, Failure> {
        let server = self.server.clone();
        let describing = tokio::task::spawn_blocking(move || {
            let settings = server.script.as_ref().ok_or_else(|| Failure::unusable("it has no scripts"))?;
            describe(&server, settings)
                .map_err(|error| Failure::Spawn(format!("cannot check its code: {error}")))
        });
        describing.await.map_err(Failure::unusable)?
    }

    async fn call(
        &self,
        _: &Permit<'_>,
        call: &Call<'_>,
        _: &Arc<Credential>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        let run = call.script.ok_or_else(|| Failure::unusable("its catalog has no code for this tool"))?;
        call.note_sent();
        let ending = run(deadline.remaining()).await.map_err(|refusal| Failure::Refused(refusal.into()))?;
        Ok(match ending.failure {
            Some(reason) => Reply::ToolError(Report::Script(reason), ending.result),
            None => Reply::Tool(ending.result),
        })
    }

    /// Nothing runs between calls, so there is nothing to try.
    async fn probe(&self, _: &mut Probe<'_>) -> Result<(), Step> {
        Ok(())
    }

    fn peer<'a>(&'a self, _: &'a About) -> Option<&'a WebUrl> {
        None
    }

    /// Gives `args` the declared default of each argument that the caller left out.
    fn add_defaults(&self, name: &str, arguments: &mut Arguments<'_>) {
        let tool = self.server.script.iter().flat_map(|script| &script.tools).find(|tool| tool.name == name);
        for (name, property) in
            tool.and_then(|tool| tool.input_schema["properties"].as_object()).into_iter().flatten()
        {
            if !property["default"].is_null() {
                arguments.or_insert(name, &as_declared(&property["default"], &[property]));
            }
        }
    }
}
