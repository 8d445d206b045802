//! What is measured. To measure something more, add a row.

pub struct Scenario {
    pub name: &'static str,
    pub hop: Hop,
    pub era: Era,
    pub connections: u32,
    /// Whether the gateway's other server is stalled and full meanwhile.
    pub beside_stall: bool,
}

/// What stands between wrk and the stub.
#[derive(Clone, Copy, PartialEq)]
pub enum Hop {
    Nginx,
    Gateway,
}

/// How the client speaks MCP.
#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Stateless,
    Session,
}

const ORDINARY: Scenario = Scenario {
    name: "gateway, 2026-07-28",
    hop: Hop::Gateway,
    era: Era::Stateless,
    connections: 32,
    beside_stall: false,
};

/// The first is the yardstick.
pub const SCENARIOS: &[Scenario] = &[
    Scenario { name: "nginx", hop: Hop::Nginx, ..ORDINARY },
    ORDINARY,
    Scenario { name: "gateway, 2026-07-28, beside a stall", beside_stall: true, ..ORDINARY },
    Scenario { name: "gateway, 2025-11-25", era: Era::Session, ..ORDINARY },
];

impl Era {
    pub fn revision(self) -> &'static str {
        match self {
            Self::Stateless => "2026-07-28",
            Self::Session => "2025-11-25",
        }
    }
}
