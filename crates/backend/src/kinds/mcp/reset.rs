//! Telling a caller that the gateway ended its session or process, so that what it had set up there is gone.
//!
//! The call runs all the same. Most servers keep nothing between calls, and an error would fail their callers for nothing.

use model::ServerName;
use parking_lot::Mutex;
use protocol::json::ObjectWriter;

use super::results::parse;
use crate::RESET_META;
use crate::call::Reply;
use crate::failure::Failure;

#[derive(Clone, Copy, Debug)]
pub(super) enum Ending {
    MadeWay,
    Idle,
}

/// How the session before this one ended, until its holder has been told.
#[derive(Default)]
pub(super) struct Reset(Mutex<Option<Ending>>);

impl Reset {
    pub fn after(ending: Option<Ending>) -> Self {
        Self(ending.into())
    }

    /// Only a tool's result is sure to reach a model, so the notice is repeated until one has had it.
    pub fn tell(&self, server: &ServerName, outcome: &mut Result<Reply, Failure>) {
        let mut pending = self.0.lock();
        let why = match *pending {
            None => return,
            Some(Ending::MadeWay) => "to make room for others",
            Some(Ending::Idle) => "because it was idle",
        };
        let notice = format!(
            "Note from the gateway: your earlier session with server `{server}` was ended {why}. This call ran in a new \
             one, without any state that earlier calls had left there."
        );
        match outcome {
            Ok(Reply::Tool(result)) => {
                result.add_notice(RESET_META, &notice);
                *pending = None;
            }
            Ok(Reply::Complete(json)) => {
                let Ok(members) = parse(json) else { return };
                let others = members.object("_meta").unwrap_or_default();
                let meta =
                    ObjectWriter::new().copy(&others, &[RESET_META]).string(RESET_META, &notice).finish();
                *json = ObjectWriter::new().copy(&members, &["_meta"]).raw("_meta", &meta).finish();
            }
            Err(Failure::Rpc(error) | Failure::Status { error: Some(error), .. }) => {
                error.message = format!("{} ({notice})", model::clip(&error.message, 1500));
            }
            _ => {}
        }
    }
}
