use model::Item;

/// What a decision is about.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub server: &'a str,
    pub item: Item<'a>,
    /// A tool's other names: an operation id that it shares, and its `rename`. What restricts one of them restricts
    /// the tool, but they allow nothing.
    pub aliases: &'a [String],
    pub hints: Hints,
}

/// The labels of what a caller has read.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub labels: Vec<String>,
    /// As they were when the outermost script began. For a call that no script makes, they are `labels`.
    pub before_script: Vec<String>,
}

/// A tool's annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hints {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
}

impl Hints {
    /// As MCP names them, in the order of the fields.
    pub const NAMES: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
    /// MCP's defaults assume the worst, so they also stand for annotations that are not trusted.
    pub const WORST: Self = Self { read_only: false, destructive: true, idempotent: false, open_world: true };
    /// Getting a prompt or a resource.
    pub const READING: Self =
        Self { read_only: true, destructive: false, idempotent: true, open_world: true };

    pub fn stated(hint: impl Fn(&str) -> Option<bool>) -> Self {
        let [read_only, destructive, idempotent, open_world] = Self::NAMES.map(hint);
        let read_only = read_only.unwrap_or(false);
        Self {
            read_only,
            destructive: destructive.unwrap_or(!read_only),
            idempotent: idempotent.unwrap_or(read_only),
            open_world: open_world.unwrap_or(true),
        }
    }

    pub(crate) fn values(self) -> [bool; 4] {
        [self.read_only, self.destructive, self.idempotent, self.open_world]
    }
}
