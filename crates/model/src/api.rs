//! Bodies that the gateway's APIs send and its commands read.

pub(crate) mod activity;
pub(crate) mod call_error;
pub(crate) mod client_setup;
pub(crate) mod lock;
pub(crate) mod reading;
