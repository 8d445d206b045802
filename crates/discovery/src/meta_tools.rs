//! The gateway's own tools, through which a model finds, reads about and calls all others.

mod calling;
mod definitions;
mod describing;
mod searching;
mod signatures;

use std::sync::Arc;

use catalog::Snapshots;
use model::CallError;
use pipeline::{Answer, Pipeline, Request, Results, Via};
use protocol::{Arguments, Method, ToolResult};
use serde::de::DeserializeOwned;
use sessions::{Session, Sessions};

use crate::skills::Skills;
use crate::tool_search::ToolSearch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MetaTool {
    Search,
    Describe,
    Call,
    CallRead,
    ReadResult,
    RunScript,
}

impl MetaTool {
    pub const ALL: [Self; 6] =
        [Self::Search, Self::Describe, Self::Call, Self::CallRead, Self::ReadResult, Self::RunScript];

    /// Every other name on a merged endpoint has `__` in it.
    fn name(self) -> &'static str {
        match self {
            Self::Search => "search_tools",
            Self::Describe => "describe_tools",
            Self::Call => "call_tool",
            Self::CallRead => "call_read_tool",
            Self::ReadResult => "read_result",
            Self::RunScript => pipeline::RUN_SCRIPT,
        }
    }
}

pub struct MetaTools {
    pub pipeline: Arc<Pipeline>,
    pub snapshots: Snapshots,
    pub search: Arc<ToolSearch>,
    pub skills: Arc<Skills>,
    pub results: Arc<Results>,
    pub sessions: Arc<Sessions>,
}

impl MetaTools {
    /// An MCP request: for a meta-tool, listed or not, or else for [`Pipeline::call`]. Found tools join the list of `revealing`.
    pub async fn serve(
        &self,
        request: &Request<'_>,
        revealing: Option<&Session>,
    ) -> Result<Answer, CallError> {
        let is_asked_for = |tool: &MetaTool| {
            tool.name() == request.name && request.method == Method::CallTool && request.scope.is_merged()
        };
        match MetaTool::ALL.into_iter().find(is_asked_for) {
            Some(tool) => Box::pin(self.use_meta_tool(tool, request, revealing)).await,
            None => {
                revealing.inspect(|session| session.count_call(&request.name));
                self.pipeline.call(request).await
            }
        }
    }

    async fn use_meta_tool(
        &self,
        tool: MetaTool,
        request: &Request<'_>,
        revealing: Option<&Session>,
    ) -> Result<Answer, CallError> {
        request.prepare_to_parse().await;
        Ok(Answer::Tool(match tool {
            MetaTool::Call => return self.call_by_name(Via::CallTool, request, revealing).await,
            MetaTool::CallRead => return self.call_by_name(Via::CallReadTool, request, revealing).await,
            MetaTool::Search => {
                text_result(&self.search_tools(arguments(request)?, request, revealing).await?)
            }
            MetaTool::Describe => self.describe_tools(arguments(request)?, request, revealing).await?,
            MetaTool::RunScript => pipeline::run_script(&self.pipeline, request).await?,
            MetaTool::ReadResult => self.results.read(arguments(request)?, request).await?,
        }))
    }
}

fn arguments<T: DeserializeOwned>(request: &Request<'_>) -> Result<T, CallError> {
    let arguments = Arguments::parse(request.arguments.as_deref()).map_err(CallError::invalid_arguments)?;
    let mistake =
        |error: serde_path_to_error::Error<serde_json::Error>| match error.path().to_string().as_str() {
            "." => error.inner().to_string(),
            field => format!("in `{field}`, {}", error.inner()),
        };
    serde_path_to_error::deserialize(arguments.value())
        .map_err(|error| CallError::invalid_arguments(model::clip(&mistake(error), 400)))
}

fn text_result(text: &str) -> ToolResult {
    ToolResult::success(&ToolResult::text_block(text), None)
}
