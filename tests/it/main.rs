//! The `stowage` binary, used as people and scripts use it.

mod accounting;
mod api;
mod cases;
mod docs;
mod dumps;
mod findings;
mod history;
mod manifests;
mod planning;
mod support;
mod usage;
mod what_if;
