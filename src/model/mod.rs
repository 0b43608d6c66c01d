//! What Stowage knows about a cluster, with no I/O: slim Kubernetes objects, exact amounts and
//! the [`Snapshot`] that every answer is computed from.

/// Declares structs that are subsets of Kubernetes' own schema, field for field.
///
/// Their JSON form is what dumps, exports and the store hold, so a field is never renamed. Fields
/// that are not declared are skipped unread, which is how secrets stay out.
macro_rules! api_types {
    ($(
        $(#[$doc:meta])*
        pub struct $name:ident { $($(#[$attribute:meta])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {$(
            $(#[$attribute])*
            #[serde(skip_serializing_if = "crate::model::is_default")]
            pub $field: $type,
        )*}
    )*};
}

/// Declares what a query or a simulation returns. These structs are the public API: REST sends
/// their JSON, and the OpenAPI and GraphQL schemas are made from them and their doc comments.
macro_rules! answer_types {
    ($($(#[$attribute:meta])* pub struct $name:ident $fields:tt)*) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize, schemars::JsonSchema)]
        $(#[$attribute])*
        #[serde(rename_all = "camelCase")]
        pub struct $name $fields
    )*};
}
pub(crate) use answer_types;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub mod amounts;
pub mod attribute;
pub mod cohort;
pub mod compact;
pub mod controller;
mod differing;
pub mod effective;
pub mod kind;
pub mod layout;
pub mod load;
pub mod map;
pub mod memo;
pub mod meta;
pub mod node;
pub mod node_filter;
pub mod origin;
pub mod parallel;
pub mod pod;
mod pod_table;
pub mod policy;
mod pool;
pub mod quantity;
mod schema;
pub mod selector;
pub mod selector_syntax;
pub mod series;
pub mod snapshot;
pub mod spec;
pub mod storage;
pub mod submission;
pub mod taint_syntax;
pub mod text;
pub mod units;
pub mod usage;

pub use amounts::Amounts;
pub use kind::{Change, Kind, Object};
pub use load::{Load, NodeState};
pub use map::{Labels, ResourceList};
pub use meta::{Key, Meta};
pub use node::Node;
pub use pod::{Pod, Shape};
pub use quantity::Quantity;
pub use snapshot::Snapshot;
pub use text::Text;
