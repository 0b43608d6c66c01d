//! The served clusters, and the operations on them. It turns parameters into calls of the queries,
//! and is all that the pages, REST, GraphQL and the command line talk to.

pub mod across;
mod cluster;
mod database;
mod fields;
mod fleet;
mod moments;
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
pub mod when;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cluster::{Cluster, Feed};
pub use database::Roster;
pub use fleet::{EVERY, Fleet, Reach, Settings, Work};
pub use moments::Basis;
pub use params::Params;
pub use problem::{Cause, Problem};
pub use reading::{Paging, Reading};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
