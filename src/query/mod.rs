//! The questions, each a pure function of snapshots or of what history holds. Pages, REST, GraphQL
//! and the command line all show these same results.

pub mod changes;
pub mod findings;
pub mod groups;
pub mod headroom;
pub mod holders;
pub mod list;
pub mod nodes;
pub mod pending;
pub mod pods;
pub mod resilience;
pub mod resources;
pub mod selection;
pub mod series;
pub mod sort;
pub mod spare;
pub mod suspects;
pub mod timeline;
pub mod trend;
pub mod usage;
pub mod what_if;
