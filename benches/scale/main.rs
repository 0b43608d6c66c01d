//! Measures Stowage on a cluster of 5,000 nodes and 150,000 pods. docs/performance.md has the method.
//!
//!     python3 scripts/big_cluster.py 5000 150000 > big.json
//!     cargo bench -- big.json [serving|history]

// The history is written with simulated time, which the binary has no flag for, so its modules
// are compiled in here.
#![allow(dead_code, unused_imports, reason = "only a part of each of those modules is used")]

#[path = "../../src/model/mod.rs"]
mod model;

#[path = "../../src/history/mod.rs"]
mod history;
#[path = "../../src/source/mod.rs"]
mod source;

mod month;
mod serving;
mod yardstick;

use std::path::PathBuf;

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let Some(dump) = arguments.next().map(PathBuf::from) else {
        println!("usage: cargo bench -- DUMP [serving|history]");
        return Ok(());
    };
    let (only, pass) = (arguments.next(), yardstick::Pass::measure(&dump)?);
    if only.as_deref() != Some("history") {
        serving::measure(&dump, pass)?;
    }
    if only.as_deref() != Some("serving") {
        month::measure(&dump, pass)?;
    }
    Ok(())
}
