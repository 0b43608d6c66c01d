//! What the API server, the controllers and kube-scheduler would do, simulated on a snapshot.

mod add_nodes;
mod admission;
pub mod answer;
pub mod config;
pub mod deadline;
mod expand;
mod explain;
mod filter;
mod headline;
mod overlay;
mod pass;
mod preempt;
mod refusal;
mod remedies;
mod remove_nodes;
mod rollout;
mod run;
pub mod scenario;
mod score;
mod simulate;
mod tally;
#[cfg(test)]
mod tests;
mod unchecked;
mod world;

pub use pass::Simulation;
pub use refusal::rule_title;
pub use simulate::Engine;
