//! The steps of a call. Each is given what it needs and knows nothing of the order, which is in `pipeline.rs`.

pub mod admitted;
pub mod answer;
pub mod approval;
pub mod authenticate;
pub mod authorize;
pub mod budget;
pub mod complete;
pub mod find;
pub mod forward;
pub mod history;
pub mod inspect;
pub mod limit;
pub mod own_list;
pub mod record;
pub mod resume;
pub mod script;
pub mod shadow;
pub mod validate;
