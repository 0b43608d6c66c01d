//! The commands and their flags.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::SignedDuration;

use crate::model::Quantity;
use crate::service::moment::parse_duration;

/// How full a Kubernetes cluster is, what changed, and what would happen if.
#[derive(Parser)]
#[command(
    name = "stowage",
    version,
    after_help = "To look around first: stowage serve --demo\n\nExit status: 0 fine, 1 the answer is no, 2 an error."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, for the life of the process")]
pub enum Command {
    /// Serve the dashboard, REST and GraphQL, and record history
    Serve(Serve),
    #[command(flatten)]
    Ask(Question),
    /// Write a moment as a dump that --from opens, with no secrets in it
    Export(Export),
    /// Add dated dumps to a history
    Import(Import),
    /// Copy the history of a data folder, even while it is being written
    Backup(Backup),
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, for the life of the process")]
pub enum Question {
    /// List the nodes, with requests and limits against allocatable
    Nodes(Asked<NodeColumns>),
    /// Group the nodes by any of their fields and labels
    Groups(Asked<Grouping>),
    /// List what each namespace holds
    Namespaces(Asked<Holders>),
    /// List what each workload holds
    Workloads(Asked<Holders>),
    /// List what is wrong with the cluster's numbers
    Findings(Asked<Gate>),
    /// Name the attributes that best explain NotReady or pressured nodes
    Suspects(Asked<Selectors>),
    /// Try a manifest or a pod, and remove or add nodes
    WhatIf(Asked<WhatIf>),
    /// Explain why pods are pending
    Pending(Asked<Applied>),
    /// Show the largest pod that fits, stranded capacity and the room for named shapes
    Headroom(Asked<Planned>),
    /// Find nodes that can be deleted together
    SpareNodes(Asked<Planned>),
    /// Try the loss of each zone, each pool and each single node
    Resilience(Asked<Applied>),
    /// Compare two moments of the history
    Changes(Asked<Comparison>),
    /// List amounts over time
    Series(Asked<Stretch>),
    /// Say when the cluster and each group will be full
    Forecast(Asked<Outlook>),
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Source")]
pub struct Source {
    /// The kubeconfig of a live cluster [default: found as kubectl finds it]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "demo", "history"])]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME", conflicts_with_all = ["from", "demo", "history"])]
    pub context: Option<String>,
    /// A dump: a file or folder, JSON or YAML, plain or gzipped, or - for standard input. Repeatable
    #[arg(long, value_name = "[NAME=]PATH", conflicts_with_all = ["demo", "history"])]
    pub from: Vec<PathBuf>,
    /// A built-in cluster
    #[arg(long, conflicts_with = "history")]
    pub demo: bool,
    /// The recorded history of that cluster, without connecting to it
    #[arg(long, value_name = "NAME")]
    pub history: Option<String>,
    /// The name under which the cluster is shown and recorded [default: the context's]
    #[arg(long, value_name = "NAME", conflicts_with = "history")]
    pub cluster_name: Option<String>,
    #[command(flatten)]
    pub data: DataDir,
}

#[derive(Args, Clone)]
pub struct DataDir {
    /// Where history is kept [default: the platform's data folder]
    #[arg(long, value_name = "DIR", env = "STOWAGE_DATA_DIR")]
    pub data_dir: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Simulation")]
pub struct Simulation {
    /// A KubeSchedulerConfiguration, for its weights and scoring strategy
    #[arg(long, value_name = "FILE", env = "STOWAGE_SCHEDULER_CONFIG")]
    pub scheduler_config: Option<PathBuf>,
    /// A manifest whose workloads are the pod shapes to keep counting
    #[arg(long, value_name = "FILE", env = "STOWAGE_SHAPES")]
    pub shapes: Option<PathBuf>,
    /// How long one simulation may take [default: 10s]
    #[arg(long, value_name = "TIME", env = "STOWAGE_TIME_BUDGET", value_parser = parse_duration)]
    pub time_budget: Option<SignedDuration>,
}

#[derive(Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", env = "STOWAGE_LISTEN", default_value = "127.0.0.1:8080", value_parser = address)]
    pub listen: SocketAddr,
    /// The origins that may frame the /embed panels, or *
    #[arg(long, value_name = "ORIGIN", env = "STOWAGE_FRAME_ANCESTORS", value_delimiter = ',')]
    pub frame_ancestors: Vec<String>,
    /// How long history is kept
    #[arg(long, value_name = "TIME", env = "STOWAGE_RETENTION", default_value = "30d", value_parser = parse_duration)]
    pub retention: SignedDuration,
    /// How large history may grow before the oldest goes
    #[arg(long, value_name = "SIZE", env = "STOWAGE_RETENTION_SIZE", default_value = "10Gi")]
    pub retention_size: Quantity,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub simulation: Simulation,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let addresses = std::net::ToSocketAddrs::to_socket_addrs(text)
        .map_err(|error| format!("{error}: write HOST:PORT, such as 127.0.0.1:8080"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that name has no address".into())
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Yaml,
    Csv,
}

/// A question's own flags, and those that all questions take.
#[derive(Args)]
pub struct Asked<T: Args> {
    #[command(flatten)]
    pub own: T,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Common {
    /// json and yaml are what the matching REST route returns, unpaged
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: Format,
    /// The moment to answer for, from recorded history: RFC 3339, or a time ago such as -6h
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub at: Option<String>,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub simulation: Simulation,
}

/// Declares flags that are passed on under the name of a REST parameter or a form field.
macro_rules! flags {
    ($(
        pub struct $name:ident $(includes $($part:ident: $part_type:ty),+)? {
            $($(#[$doc:meta])* $field:ident $($short:literal)? => $param:literal as $value:literal,)*
        }
    )*) => {$(
        #[derive(Args)]
        pub struct $name {
            $(
                $(#[$doc])*
                #[arg(long, value_name = $value, allow_hyphen_values = true $(, short = $short)?)]
                $field: Vec<String>,
            )*
            $($(#[command(flatten)] $part: $part_type,)+)?
        }

        impl Flags for $name {
            fn pairs(&self) -> Vec<(&'static str, &[String])> {
                [vec![$(($param, &self.$field[..])),*] $($(, self.$part.pairs())+)?].concat()
            }
        }
    )*};
}

pub trait Flags {
    /// Each parameter with the values that it was given.
    fn pairs(&self) -> Vec<(&'static str, &[String])>;
}

flags! {
    pub struct Selectors {
        /// Select nodes by label, in kubectl's syntax
        selector 'l' => "labelSelector" as "SELECTOR",
        /// Select nodes by any key, such as ready=false
        field_selector => "fieldSelector" as "SELECTOR",
    }

    pub struct Listing includes selectors: Selectors {
        /// A column, or a resource with an optional field such as cpu.idle; a leading - reverses
        sort => "sort" as "KEY",
        /// The resources to show, such as cpu,gpu
        resource 'r' => "resources" as "NAME",
    }

    pub struct NodeColumns includes listing: Listing {
        /// The node fields and labels to show, such as zone,label:team
        columns => "columns" as "KEY",
    }

    pub struct Grouping includes listing: Listing {
        /// Node fields, zone, region, instanceType, pool or label:NAME [default: pool]
        by => "by" as "KEY[,KEY]",
    }

    pub struct Holders includes listing: Listing {
        /// Only this namespace
        namespace 'n' => "namespace" as "NAME",
    }

    pub struct Gate includes selectors: Selectors {
        /// Exit with status 1 if a finding is this bad or worse: info, warning or critical
        fail_on => "failOn" as "SEVERITY",
    }

    pub struct Applied {
        /// A manifest to apply, a folder of them, or - for standard input. Repeatable
        filename 'f' => "manifest" as "FILE",
        /// The namespace of objects that name none
        namespace 'n' => "namespace" as "NAME",
    }

    pub struct Planned includes applied: Applied, selectors: Selectors {}

    pub struct WhatIf includes applied: Applied {
        /// How many pods, or max for as many as fit
        replicas => "replicas" as "N|max",
        /// Try a pod of the cluster: a pending one itself, a bound one as a copy
        pod => "pod" as "NAMESPACE/NAME",
        /// Try a pod that requests this much CPU
        cpu => "cpu" as "QUANTITY",
        /// Try a pod that requests this much memory
        memory => "memory" as "QUANTITY",
        /// Its other requests, such as nvidia.com/gpu=1
        request => "requests" as "NAME=QUANTITY",
        /// The nodes that it may run on
        node_selector => "selector" as "SELECTOR",
        /// Its tolerations: key, key=value or key=value:Effect
        tolerate => "tolerations" as "TAINT",
        /// Its PriorityClass
        priority_class => "priorityClass" as "NAME",
        /// Place at least this many pods together, or none
        gang => "gang" as "N",
        /// Remove these nodes first
        remove_nodes => "remove" as "NAME[,NAME]",
        /// Remove the nodes with these labels first
        remove_selector => "removeLabels" as "SELECTOR",
        /// Remove the nodes with these fields first, such as zone=zone-b
        remove_fields => "removeFields" as "SELECTOR",
        /// How they go: drain, fail or delete [default: drain]
        mode => "mode" as "MODE",
        /// Add nodes like this one first
        add_like => "like" as "NODE",
        /// What each new node offers, such as cpu=16,memory=64Gi
        add_allocatable => "nodeSize" as "NAME=QUANTITY",
        /// The new nodes' labels
        add_labels => "nodeLabels" as "NAME=VALUE",
        /// The new nodes' taints
        add_taints => "nodeTaints" as "TAINT",
        /// How many to add, or min for the fewest that make everything fit [default: 1]
        add_count => "count" as "N|min",
        /// How many nodes to describe [default: 10 in a table, else 50]
        node_limit => "nodeLimit" as "N",
        /// The node keys by which groups are compared
        group_by => "groupBy" as "KEY[,KEY]",
    }

    pub struct Comparison includes selectors: Selectors {
        /// The earlier moment; --at is the later one [default: -24h]
        since => "from" as "TIME",
        /// The resource that counts [default: any for changes, cpu for a series]
        resource 'r' => "resource" as "NAME",
    }

    pub struct Stretch includes comparison: Comparison {
        /// How long each point lasts, such as 5m or 1h
        step => "step" as "TIME",
        /// Only this node
        node => "node" as "NAME",
        /// Only this namespace
        namespace 'n' => "namespace" as "NAME",
        /// The room for this named shape
        shape => "shape" as "NAME",
    }

    pub struct Outlook {
        /// The node key to group by [default: pool]
        by => "by" as "KEY",
        /// Only this resource
        resource 'r' => "resource" as "NAME",
    }
}

#[derive(Args)]
pub struct Export {
    /// The file to write; a name that ends in .gz is gzipped [default: standard output]
    #[arg(value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// The moment to write, from recorded history
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub at: Option<String>,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Args)]
pub struct Import {
    /// Each is one moment. Its date is TIME= before the path, or else the newest time in the dump
    #[arg(value_name = "[TIME=]PATH", required = true)]
    pub dumps: Vec<String>,
    /// The name to record them under. Read them back with --history NAME
    #[arg(long, value_name = "NAME", default_value = super::open::DUMP_NAME)]
    pub cluster_name: String,
    #[command(flatten)]
    pub data: DataDir,
}

#[derive(Args)]
pub struct Backup {
    /// The folder to copy into. To restore, use it as --data-dir
    #[arg(value_name = "DIR")]
    pub target: PathBuf,
    #[command(flatten)]
    pub data: DataDir,
}
