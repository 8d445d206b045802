/// The requests that a gateway forwards to one backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    CallTool,
    GetPrompt,
    ReadResource,
    /// Also each resource that a `subscriptions/listen` names.
    Subscribe,
    Complete,
    GetTask,
    UpdateTask,
    CancelTask,
}

impl Method {
    const ALL: [Self; 8] = [
        Self::CallTool,
        Self::GetPrompt,
        Self::ReadResource,
        Self::Subscribe,
        Self::Complete,
        Self::GetTask,
        Self::UpdateTask,
        Self::CancelTask,
    ];

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.as_str() == text)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::CallTool => "tools/call",
            Self::GetPrompt => "prompts/get",
            Self::ReadResource => "resources/read",
            Self::Subscribe => "resources/subscribe",
            Self::Complete => "completion/complete",
            Self::GetTask => "tasks/get",
            Self::UpdateTask => "tasks/update",
            Self::CancelTask => "tasks/cancel",
        }
    }

    /// The member of `params` that says what the request is about.
    pub fn subject_key(self) -> &'static str {
        match self {
            Self::CallTool | Self::GetPrompt => "name",
            Self::ReadResource | Self::Subscribe => "uri",
            Self::Complete => "ref",
            Self::GetTask | Self::UpdateTask | Self::CancelTask => "taskId",
        }
    }

    /// Whether a stateless request repeats its subject in the `Mcp-Name` header.
    pub fn is_named_in_header(self) -> bool {
        !matches!(self, Self::Subscribe | Self::Complete)
    }

    /// Whether a server may ask the client questions before it answers.
    pub fn may_ask(self) -> bool {
        matches!(self, Self::CallTool | Self::GetPrompt | Self::ReadResource)
    }

    pub fn is_about_task(self) -> bool {
        matches!(self, Self::GetTask | Self::UpdateTask | Self::CancelTask)
    }
}
