//! Systems other than Linux, where every start is refused.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use model::SandboxMethod;
use tokio::process::Child;

use crate::{CannotConfine, Exceeded, Program, Protected, Restrictions, Workspaces};

pub struct Sandbox {
    pub workspaces: Workspaces,
}

#[derive(Clone)]
pub struct Confinement(Infallible);

fn refusal() -> CannotConfine {
    CannotConfine("that takes Linux".into())
}

pub fn check_support(_: &Restrictions) -> Result<(), CannotConfine> {
    Err(refusal())
}

pub fn run_if_launcher() -> Option<ExitCode> {
    None
}

impl Sandbox {
    pub fn new(data_dir: &Path) -> Arc<Self> {
        Arc::new(Self { workspaces: Workspaces::new(data_dir) })
    }

    pub fn method(&self) -> SandboxMethod {
        SandboxMethod::Pending
    }

    pub async fn find_method(self: &Arc<Self>) {}

    pub async fn protect(self: &Arc<Self>, _paths: Protected) {}

    pub async fn spawn(self: &Arc<Self>, _: Program, _: Restrictions) -> io::Result<(Child, Confinement)> {
        Err(refusal().into())
    }
}

impl Confinement {
    pub fn exceeded(&self) -> Option<Exceeded> {
        match self.0 {}
    }

    pub async fn holds(&self) -> bool {
        match self.0 {}
    }

    pub async fn lapsed(&self) {
        match self.0 {}
    }
}
