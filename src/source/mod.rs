//! Where clusters and manifests come from: Kubernetes' wire formats, turned into the model.

pub mod decode;
pub mod demo;
pub mod dump;
pub mod export;
pub mod live;
pub mod manifest;
mod template_hash;
pub mod text;

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::usage::Usage;
use crate::model::{Change, Kind, Object, Text};

/// What a running source tells the mirror.
#[derive(Debug)]
pub enum Event {
    Changed(Vec<Change>),
    /// A list of the kind starts. The pages of an earlier one that never ended are void.
    ListBegan(Kind),
    ListPage(Kind, Vec<Object>),
    /// The pages were all the objects of the kind.
    ListEnded(Kind),
    /// Changes to the kind may have been missed since that moment.
    Lost {
        kind: Kind,
        since: Timestamp,
        reason: String,
    },
    /// The watch caught up again without a list.
    Resumed(Kind),
    /// The server will not list the kind for this account, or does not have it.
    Denied {
        kind: Kind,
        reason: String,
    },
    /// An object that could not be read, and was skipped.
    Problem(Kind, String),
    ServerVersion(Text),
    Usage(Usage),
    /// A new count of the named pod shapes.
    Rooms(BTreeMap<Text, i64>),
}
