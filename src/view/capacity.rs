//! How full things are: meters, and the tables of nodes, groups, namespaces and workloads.

use super::cell::{Bar, TIGHT};
use super::section::Meter;
use super::{Body, Cell, Column, Section, Table, Tone};
use crate::model::Text;
use crate::model::amounts::{CPU, MEMORY, PODS, STORAGE, is_extended};
use crate::model::attribute::Attribute;
use crate::model::units::{count, humane, noun, percent, some_of, title};
use crate::query::groups::{self, Group};
use crate::query::holders::{Namespace, Workload};
use crate::query::list::List;
use crate::query::nodes::{Node, Summary};
use crate::query::resources::{Resource, Resources, ratio};
use crate::query::timeline::amounts;
use crate::service::Params;

/// The resources that a table shows unless others are asked for.
pub fn usual_resources(all: &Resources) -> Vec<Text> {
    let is_usual = |name: &str, figures: &Resource| {
        matches!(name, CPU | MEMORY | PODS) || is_extended(name) && (figures.requested > 0 || name.contains("gpu"))
    };
    all.in_use().filter(|(name, figures)| is_usual(name, figures)).map(|(name, _)| name.clone()).take(6).collect()
}

fn has_limits(name: &str) -> bool {
    matches!(name, CPU | MEMORY | STORAGE)
}

fn used_column(name: &str) -> Column {
    Column {
        csv: vec![format!("{name} used")],
        optional: true,
        ..Column::number(format!("{} used", title(name))).sorted(format!("-{name}.used"))
    }
}

fn used_cell(name: &str, figures: Option<&Resource>) -> Cell {
    figures.and_then(|figures| figures.used).map(|used| Cell::amount(name, used)).unwrap_or_default()
}

pub fn resource_columns(resources: &[Text]) -> impl Iterator<Item = Column> {
    resources.iter().flat_map(|name| {
        let heading = if has_limits(name) { format!("{} requests", title(name)) } else { title(name).into() };
        let requests = Column { csv: Cell::resource_columns(name), ..Column::bar(heading).sorted(format!("-{name}")) };
        let limits = Column::number(format!("{} limits", title(name))).sorted(format!("-{name}.overcommit"));
        std::iter::once(requests)
            .chain(has_limits(name).then_some(Column { derived: true, ..limits }))
            .chain([used_column(name)])
    })
}

pub fn resource_cells(resources: &[Text], figures: &Resources) -> impl Iterator<Item = Cell> {
    resources.iter().flat_map(|name| {
        let figures = figures.get(name);
        std::iter::once(Cell::resource(name, figures))
            .chain(has_limits(name).then(|| Cell::overcommit(name, figures)))
            .chain([used_cell(name, figures)])
    })
}

/// Each number links to the rows that it is the sum of, among the nodes that `scope` selects.
pub fn meters(all: &Resources, scope: &Params) -> Section {
    let meter = |(name, figures): (&Text, &Resource)| {
        let sorted = |path: &str, field: &str| {
            scope
                .clone()
                .with("sort", format!("-{name}.{field}"))
                .with("resources", if matches!(name.as_str(), CPU | MEMORY | PODS) { "" } else { name })
                .url(path)
        };
        let cell = Cell::resource(name, Some(figures));
        let mut facts = vec![("Idle".to_owned(), Cell::amount(name, figures.idle).link(sorted("/nodes", "idle")))];
        facts.push(("Usable".into(), Cell::amount(name, figures.usable).link(sorted("/nodes", "usable"))));
        if let Some(used) = figures.used {
            let share = ratio(used, figures.allocatable).map(percent).unwrap_or_default();
            facts.insert(0, ("Used".into(), Cell::amount(name, used).aside(share).link(sorted("/nodes", "used"))));
        }
        if figures.releasing > 0 {
            facts.push(("Releasing".into(), Cell::amount(name, figures.releasing).link(sorted("/nodes", "releasing"))));
        }
        if has_limits(name) {
            facts.push(("Limits".into(), Cell::overcommit(name, Some(figures)).link(sorted("/nodes", "overcommit"))));
        }
        if has_limits(name) && figures.unlimited > 0 {
            facts.push((
                "No ceiling".into(),
                Cell::new(count(figures.unlimited as usize, "pod")).link(sorted("/workloads", "unlimited")),
            ));
        }
        Meter {
            title: title(name).into(),
            bar: cell.bar.clone(),
            share: Cell { bar: None, ..cell }.link(sorted("/workloads", "requested")),
            facts,
        }
    };
    let shown = all.in_use().filter(|(name, figures)| **name != STORAGE || figures.requested > 0);
    Section::new("resources", "", Body::Meters(shown.map(meter).collect()))
}

/// The meters without virtual nodes and placeholders, and what was set apart.
pub fn picture(summary: &Summary, scope: &Params, usage: String) -> Vec<Section> {
    let lines = summary.apart.iter().flat_map(|apart| {
        let nodes = format!(
            "{} with a nominal {}",
            count(apart.virtual_nodes, "virtual node"),
            amounts(&apart.virtual_allocatable)
        );
        let pods = format!(
            "{} of negative priority, requesting {}",
            count(apart.placeholders.pods as usize, "placeholder pod"),
            amounts(&apart.placeholders)
        );
        [
            (apart.virtual_nodes > 0).then(|| Cell::new(nodes).link("/nodes?sort=-cpu.allocatable")),
            (apart.placeholders.pods > 0).then(|| Cell::new(pods)),
        ]
    });
    let apart = Section::lines("apart", "Left out of the figures above", lines.flatten())
        .note("The lists, the charts and the what-if count them, as the scheduler does.");
    [counts(summary, scope), meters(summary.undistorted(), scope).note(usage)]
        .into_iter()
        .chain(apart.unless_empty())
        .collect()
}

fn counts(summary: &Summary, scope: &Params) -> Section {
    let nodes_with = |field: &str| scope.clone().narrowed(field).url("/nodes");
    let stats = [
        ("Nodes", Cell::count(summary.nodes).link(scope.url("/nodes"))),
        ("Not ready", Cell::alarm(summary.not_ready, Tone::Bad).link(nodes_with("ready=false"))),
        ("Cordoned", Cell::alarm(summary.cordoned, Tone::Warn).link(nodes_with("unschedulable=true"))),
        ("Pods", Cell::count(summary.pods).link(scope.clone().with("sort", "-pods").url("/workloads"))),
        ("Pending", Cell::alarm(summary.pending, Tone::Warn).link("/pending")),
        ("Terminating", Cell::alarm(summary.terminating, Tone::Plain).link("/pods?terminating=true")),
    ];
    Section::new("counts", "", Body::Stats(stats.map(|(label, cell)| (label.into(), cell)).into()))
}

/// The resource of which most is requested, and that share.
pub fn tightest(resources: &Resources) -> Option<(&Text, f64)> {
    resources
        .in_use()
        .filter_map(|(name, figures)| Some((name, figures.allocation?)))
        .max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Whether the cluster is short of anything, and where.
pub fn verdict(summary: &Summary, groups: &[Group], suspect: Option<Cell>, critical: usize) -> Section {
    let mut details = Vec::new();
    let mut note = |applies: bool, tone: Tone, text: String, link: &str| {
        details.extend(applies.then(|| (tone, Cell::new(text).link(link))))
    };
    let is = |number: usize| if number == 1 { "is" } else { "are" };
    note(
        summary.not_ready > 0,
        Tone::Bad,
        format!("{} {} not ready", count(summary.not_ready, "node"), is(summary.not_ready)),
        "/nodes?fieldSelector=ready%3Dfalse",
    );
    if let Some(suspect) = suspect {
        note(true, Tone::Warn, suspect.text, "/suspects");
    }
    note(critical > 0, Tone::Bad, count(critical, "critical finding"), "/findings");
    note(
        summary.pending > 0,
        Tone::Warn,
        format!("{} {} pending", count(summary.pending, "pod"), is(summary.pending)),
        "/pending",
    );
    let tight = groups
        .iter()
        .filter(|_| groups.len() > 1)
        .filter_map(|group| Some((group, tightest(&group.resources).filter(|(_, share)| *share >= TIGHT)?)));
    for (group, (resource, share)) in tight.take(3) {
        let link = Params::default().with("fieldSelector", groups::selector(&group.key)).url("/nodes");
        note(
            true,
            Tone::Warn,
            format!(
                "the group {} has {} of its {} requested",
                groups::title(&group.key),
                percent(share),
                noun(resource)
            ),
            &link,
        );
    }
    note(
        summary.unknown_capacity > 0,
        Tone::Warn,
        format!("the capacity of {} is unknown", count(summary.unknown_capacity, "node")),
        "/nodes?sort=cpu.allocatable",
    );
    note(
        summary.strays > 0,
        Tone::Info,
        format!("{} {} bound to missing nodes", count(summary.strays, "pod"), is(summary.strays)),
        "/pods",
    );
    let shares = [CPU, MEMORY].into_iter().filter_map(|name| {
        Some(format!("{} of {}", percent(summary.undistorted().get(name)?.allocation?), noun(name)))
    });
    let (tone, text) = match tightest(summary.undistorted()) {
        None => (Tone::Warn, "No node reports its capacity, so how full the cluster is cannot be told.".into()),
        Some((name, share)) if share >= TIGHT => {
            let idle = summary.undistorted().get(name).and_then(|figures| figures.idle).unwrap_or(0).max(0);
            (
                Tone::of_share(Some(share)),
                format!(
                    "The cluster is short of {}: {} is requested, which leaves {} idle.",
                    noun(name),
                    percent(share),
                    humane(name, idle)
                ),
            )
        }
        Some(_) => (Tone::Good, format!("The cluster has room overall: {} are requested.", some_of(shares, 2))),
    };
    let tone = details.iter().map(|(tone, _)| (*tone).min(Tone::Warn)).fold(tone, Tone::max);
    let label = if tone > Tone::Info { "Needs a look" } else { "Healthy" };
    Section::verdict("verdict", tone, label, text, details.into_iter().map(|(_, cell)| cell).collect())
}

pub fn status(node: &Node) -> Cell {
    let cell = if node.ready { Cell::tag("Ready", Tone::Good) } else { Cell::tag("NotReady", Tone::Bad) };
    let cell = node.pressures.iter().fold(cell.tagged(node.unschedulable, "Cordoned", Tone::Warn), |cell, name| {
        cell.tagged(true, name, Tone::Warn)
    });
    cell.tagged(
        node.ready && !node.unschedulable && node.taints.iter().any(|taint| !taint.ends_with(":PreferNoSchedule")),
        "Tainted",
        Tone::Muted,
    )
    .hover(node.taints.join("\n"))
}

/// `keys` adds a column for each node field or label.
pub fn nodes(list: &List<Node>, summary: Option<&Summary>, keys: &[Attribute], resources: &[Text]) -> Table {
    let columns = [Column::new("Node").sorted("name"), Column::new("Status").sorted("ready")];
    let columns = columns
        .into_iter()
        .chain(keys.iter().map(|key| Column::new(key.title()).sorted(key)))
        .chain(resource_columns(resources));
    let row = |node: &Node| {
        let values = keys.iter().map(|key| node.attribute(key).map(Cell::new).unwrap_or_default());
        [Cell::node(&node.name), status(node)]
            .into_iter()
            .chain(values)
            .chain(resource_cells(resources, &node.resources))
            .collect()
    };
    let total = summary.filter(|summary| summary.nodes > 1).map(|summary| {
        let blanks = std::iter::repeat_n(Cell::default(), keys.len());
        [Cell::new("Total"), Cell::new(count(summary.nodes, "node"))]
            .into_iter()
            .chain(blanks)
            .chain(resource_cells(resources, &summary.resources))
            .collect()
    });
    Table { total, ..Table::new(columns, list.items.iter().map(row)) }.paged(list.total).or("No node matches.")
}

/// A group links to its nodes, within the nodes that `scope` selects.
pub fn groups(list: &List<Group>, by: &[Attribute], resources: &[Text], scope: &Params) -> Table {
    let columns = by.iter().map(|key| Column { csv: vec![key.to_string()], ..Column::new(key.title()).sorted(key) });
    let columns = columns
        .chain([Column::number("Nodes").sorted("-nodes"), Column::number("Not ready").sorted("-notReady")])
        .chain(resource_columns(resources));
    let row = |group: &Group| {
        let within = |more: &str| scope.clone().narrowed(&groups::selector(&group.key)).narrowed(more).url("/nodes");
        let values = by.iter().map(|key| match group.key.get(&key.to_string()) {
            Some(Some(value)) => Cell::new(value.or("(empty)")).link(within("")),
            _ => Cell::new("(none)").tone(Tone::Muted).link(within("")),
        });
        let not_ready = Cell::alarm(group.not_ready, Tone::Bad).link(if group.not_ready > 0 {
            within("ready=false")
        } else {
            String::new()
        });
        values
            .chain([Cell::count(group.nodes).link(within("")), not_ready])
            .chain(resource_cells(resources, &group.resources))
            .collect()
    };
    Table::new(columns, list.items.iter().map(row)).paged(list.total).or("No node matches.")
}

fn holding_columns(resources: &[Text]) -> impl Iterator<Item = Column> {
    let held = resources.iter().filter(|name| *name != PODS).flat_map(|name| {
        let requests = Column {
            csv: vec![format!("{name} requested")],
            ..Column::bar(format!("{} requests", title(name))).sorted(format!("-{name}.requested"))
        };
        let limits = Column {
            csv: vec![format!("{name} limits")],
            ..Column::number(format!("{} limits", title(name))).sorted(format!("-{name}.limits"))
        };
        std::iter::once(requests).chain(has_limits(name).then_some(limits)).chain([used_column(name)])
    });
    [Column::number("Pods").sorted("-pods.requested"), Column::number("Pending").sorted("-pending")]
        .into_iter()
        .chain(held)
}

fn holding_cells(resources: &[Text], all: &Resources, pods: Cell, pending: Cell) -> impl Iterator<Item = Cell> {
    let held = resources.iter().filter(|name| *name != PODS).flat_map(|name| {
        let figures = all.get(name).copied().unwrap_or_default();
        let share = figures.allocation.filter(|_| figures.requested > 0);
        let requests = Cell { bar: share.map(Bar::plain), ..Cell::amount(name, figures.requested) }
            .aside(share.map(percent).unwrap_or_default());
        let unlimited = if figures.unlimited > 0 {
            format!("{} unlimited", count(figures.unlimited as usize, "pod"))
        } else {
            String::new()
        };
        std::iter::once(requests)
            .chain(has_limits(name).then(|| Cell::amount(name, figures.limits).aside(unlimited)))
            .chain([used_cell(name, Some(&figures))])
    });
    [pods, pending].into_iter().chain(held)
}

fn pending_in(namespace: &str, pending: usize) -> Cell {
    Cell::alarm(pending, Tone::Warn).link(if pending > 0 {
        Params::default().with("namespace", namespace).url("/pending")
    } else {
        String::new()
    })
}

pub fn namespaces(list: &List<Namespace>, resources: &[Text], scope: &Params) -> Table {
    let row = |each: &Namespace| {
        let within = scope.clone().with("namespace", &each.name);
        let quotas = each.quotas.iter().map(|line| {
            let tone = Tone::of_share(Some(line.used as f64 / line.hard.max(1) as f64));
            Cell::new(format!(
                "{} {} of {}",
                line.name,
                humane(&line.resource, line.used),
                humane(&line.resource, line.hard)
            ))
            .hover(format!("ResourceQuota {}", line.quota))
            .tone(tone)
        });
        let pods = Cell::count(each.pods).link(within.only(&["namespace"]).url("/pods"));
        let held = holding_cells(resources, &each.resources, pods, pending_in(&each.name, each.pending));
        [Cell::new(&each.name).link(within.url("/workloads"))]
            .into_iter()
            .chain(held)
            .chain([Cell::list(quotas)])
            .collect()
    };
    let columns = [Column::new("Namespace").sorted("name")]
        .into_iter()
        .chain(holding_columns(resources))
        .chain([Column::new("Quota")]);
    Table::new(columns, list.items.iter().map(row)).paged(list.total).or("No pod holds a place here.").trimmed()
}

pub fn workload_link(namespace: &str, kind: &str, name: &str) -> String {
    Params::default().with("namespace", namespace).with("workload", format!("{kind}/{name}")).url("/pods")
}

pub fn workloads(list: &List<Workload>, resources: &[Text]) -> Table {
    let row = |each: &Workload| {
        let link = workload_link(&each.namespace, &each.kind, &each.name);
        let names =
            [Cell::new(&each.name).link(&link), Cell::new(&each.kind).tone(Tone::Muted), Cell::new(&each.namespace)];
        names
            .into_iter()
            .chain(holding_cells(
                resources,
                &each.resources,
                Cell::count(each.pods).link(link),
                pending_in(&each.namespace, each.pending),
            ))
            .collect()
    };
    let columns = [Column::new("Workload"), Column::new("Kind"), Column::new("Namespace").sorted("name")]
        .into_iter()
        .chain(holding_columns(resources));
    Table::new(columns, list.items.iter().map(row)).paged(list.total).or("No pod holds a place here.")
}
