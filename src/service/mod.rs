//! One served cluster, and the operations on it. It turns parameters into calls of the queries,
//! and is all that the pages, REST, GraphQL and the command line talk to.

mod cluster;
mod fields;
pub mod moment;
pub mod operations;
pub mod params;
pub mod past;
pub mod present;
mod problem;
pub mod reading;
pub mod request;
pub mod resilience;
pub mod shapes;
pub mod share;

pub use cluster::{Cluster, Feed, Settings, Work};
pub use params::Params;
pub use problem::{Cause, Problem};
pub use reading::Reading;
