//! The root fields, and the links that make the results a graph.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_graphql::dynamic::{
    Field, FieldFuture, FieldValue, InputValue, Object, ResolverContext, Schema, SchemaBuilder, TypeRef,
};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::types::{Held, Types, hold};
use crate::model::Snapshot;
use crate::query::groups;
use crate::query::what_if::WhatIf;
use crate::service::operations::{OPERATIONS, Operation, Reply, Verb};
use crate::service::params::{AT, CLUSTER, CURSOR, DEFAULT_LIMIT, LIMIT, Param, ParamType};
use crate::service::reading::SnapshotInfo;
use crate::service::request::WhatIfRequest;
use crate::service::{Cluster, Params, Problem, Reading, Work};

/// What one request may cost. A row costs 1, an operation 100, and a simulation 10,000.
const MAX_COST: usize = 200_000;

type Fixed = Vec<(&'static str, String)>;

/// A field that runs an operation with parameters taken from its parent.
struct Link {
    from: &'static str,
    field: &'static str,
    operation: &'static str,
    /// The parameters that the parent fixes. `None` makes the link null.
    params: fn(&Value) -> Option<Fixed>,
}

fn text(parent: &Value, field: &str) -> Option<String> {
    parent[field].as_str().map(Into::into)
}

fn group_selector(parent: &Value) -> Option<Fixed> {
    Some(vec![("fieldSelector", groups::selector(&serde_json::from_value(parent["key"].clone()).ok()?))])
}

const LINKS: [Link; 11] = [
    Link { from: "Node", field: "pods", operation: "pods", params: |node| Some(vec![("node", text(node, "name")?)]) },
    Link {
        from: "Node",
        field: "timeline",
        operation: "nodeTimeline",
        params: |node| Some(vec![("name", text(node, "name")?)]),
    },
    Link {
        from: "Node",
        field: "series",
        operation: "series",
        params: |node| Some(vec![("node", text(node, "name")?)]),
    },
    Link { from: "Pod", field: "host", operation: "node", params: |pod| Some(vec![("name", text(pod, "node")?)]) },
    Link {
        from: "Pod",
        field: "timeline",
        operation: "podTimeline",
        params: |pod| Some(vec![("namespace", text(pod, "namespace")?), ("name", text(pod, "name")?)]),
    },
    Link { from: "Group", field: "members", operation: "nodes", params: group_selector },
    Link { from: "Group", field: "series", operation: "series", params: group_selector },
    Link {
        from: "Namespace",
        field: "workloads",
        operation: "workloads",
        params: |each| Some(vec![("namespace", text(each, "name")?)]),
    },
    Link {
        from: "Namespace",
        field: "members",
        operation: "pods",
        params: |each| Some(vec![("namespace", text(each, "name")?)]),
    },
    Link {
        from: "Namespace",
        field: "series",
        operation: "series",
        params: |each| Some(vec![("namespace", text(each, "name")?)]),
    },
    Link {
        from: "Workload",
        field: "members",
        operation: "pods",
        params: |each| {
            Some(vec![
                ("namespace", text(each, "namespace")?),
                ("workload", format!("{}/{}", text(each, "kind")?, text(each, "name")?)),
            ])
        },
    },
];

/// One request: the snapshot that all its fields read, and what it has cost so far.
pub struct Visit {
    cluster: Arc<Cluster>,
    latest: Result<Arc<Snapshot>, Problem>,
    cost: AtomicUsize,
}

impl Visit {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { latest: cluster.latest(), cluster, cost: AtomicUsize::new(0) }
    }

    pub async fn info(&self) -> Option<async_graphql::Value> {
        let info = self
            .cluster
            .read_from(self.latest.clone(), Params::default(), Work::Light, |reading, _| Ok(reading.info()))
            .await;
        async_graphql::to_value(info.ok()?).ok()
    }

    async fn resolve(
        &self,
        parent: Option<&Reading>,
        params: Params,
        weight: Work,
        run: impl FnOnce(&Reading, &Params) -> Result<Box<dyn Reply>, Problem> + Send + 'static,
    ) -> async_graphql::Result<Option<FieldValue<'static>>> {
        let spend = |cost: usize| match self.cost.fetch_add(cost, Ordering::Relaxed) {
            spent if spent > MAX_COST => {
                Err(Problem::bad("the query costs too much: ask for fewer rows, links or simulations at once"))
            }
            _ => Ok(()),
        };
        let rows = params.count(LIMIT.name, usize::MAX)?.unwrap_or(DEFAULT_LIMIT).min(MAX_COST);
        spend(rows + if weight == Work::Heavy { 10_000 } else { 100 })?;
        let snapshot = parent.map_or_else(|| self.latest.clone(), |reading| Ok(reading.snapshot.clone()));
        let work = |reading: &Reading, params: &Params| {
            Ok((run(reading, params)?.value().map_err(Problem::internal)?, reading.clone()))
        };
        let (value, reading) = self.cluster.read_from(snapshot, params, weight, work).await?;
        Ok(Some(hold(value, &reading)))
    }
}

fn arguments(context: &ResolverContext<'_>) -> Map<String, Value> {
    context
        .args
        .iter()
        .filter_map(|(name, value)| Some((name.to_string(), value.as_value().clone().into_json().ok()?)))
        .collect()
}

fn with_arguments(field: Field, operation: &Operation, params: impl Iterator<Item = Param>) -> Field {
    params.fold(field.description(operation.description), |field, param| {
        let name = match param.r#type {
            ParamType::Text => TypeRef::STRING,
            ParamType::Count => TypeRef::INT,
            ParamType::Flag => TypeRef::BOOLEAN,
        };
        let type_ref = if operation.requires(&param) { TypeRef::named_nn(name) } else { TypeRef::named(name) };
        field.argument(InputValue::new(param.name, type_ref).description(param.description))
    })
}

fn root_field(operation: &'static Operation, result: &str) -> Field {
    let field = Field::new(operation.name, TypeRef::named(result), move |context| {
        FieldFuture::new(async move {
            let params = Params::default().with_json(arguments(&context));
            context.data::<Arc<Visit>>()?.resolve(None, params, operation.weight, operation.run).await
        })
    });
    with_arguments(field, operation, operation.params().into_iter())
}

fn link_field(link: &'static Link, operation: &'static Operation, result: &str) -> Field {
    let field = Field::new(link.field, TypeRef::named(result), move |context| {
        FieldFuture::new(async move {
            let parent = context.parent_value.try_downcast_ref::<Held>()?;
            let Some(fixed) = (link.params)(&parent.value) else { return Ok(None) };
            let params =
                fixed.into_iter().fold(Params::default().with_json(arguments(&context)), |params, (name, value)| {
                    params.with(name, value)
                });
            context.data::<Arc<Visit>>()?.resolve(Some(&parent.reading), params, operation.weight, operation.run).await
        })
    });
    let example = serde_json::json!({ "name": "", "namespace": "", "node": "", "kind": "", "key": {} });
    let fixed = (link.params)(&example).unwrap_or_default();
    let is_open = |param: &Param| {
        ![AT.name, CLUSTER.name, CURSOR.name].contains(&param.name) && fixed.iter().all(|(name, _)| *name != param.name)
    };
    with_arguments(field, operation, operation.params().into_iter().filter(is_open))
}

fn what_if_field(request: TypeRef, result: &str) -> Field {
    let field = Field::new("whatIf", TypeRef::named(result), move |context| {
        FieldFuture::new(async move {
            let request: WhatIfRequest =
                serde_json::from_value(Types::to_json(arguments(&context).remove("request").unwrap_or_default()))?;
            let params = request.aim(Params::default());
            context
                .data::<Arc<Visit>>()?
                .resolve(None, params, Work::Heavy, move |reading, _| Ok(reading.reply(reading.what_if(&request)?)))
                .await
        })
    });
    let argument = InputValue::new("request", TypeRef::NonNull(request.into())).description("What to try.");
    field.argument(argument).description("What would happen if pods were scheduled, or nodes removed or added.")
}

fn snapshot_field(info: &str) -> Field {
    let field = Field::new("snapshot", TypeRef::named_nn(info), |context| {
        let held = context.parent_value.downcast_ref::<Held>();
        FieldFuture::Value(
            held.and_then(|held| Some(hold(serde_json::to_value(held.reading.info()).ok()?, &held.reading))),
        )
    });
    field.description("What this was read from.")
}

pub fn builder() -> SchemaBuilder {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let results: Vec<_> = OPERATIONS.iter().map(|operation| (operation.schema)(&mut generator).to_value()).collect();
    let [what_if, request, info] = [
        generator.subschema_for::<WhatIf>(),
        generator.subschema_for::<WhatIfRequest>(),
        generator.subschema_for::<SnapshotInfo>(),
    ]
    .map(|schema| schema.to_value());
    let mut types = Types::new(generator.take_definitions(true));
    let results: Vec<_> =
        OPERATIONS.iter().zip(results).map(|(operation, schema)| (operation, types.object(&schema))).collect();
    let (what_if, info) = (types.object(&what_if), types.object(&info));
    let mut query = Object::new("Query")
        .description("Every field of one request reads the same snapshot, unless it names a moment.");
    let mut mutation =
        Object::new("Mutation").description("These start and stop reports. Nothing ever changes the cluster.");
    for (operation, result) in &results {
        match operation.verb {
            Verb::Read => query = query.field(root_field(operation, result)),
            Verb::Start | Verb::Cancel => mutation = mutation.field(root_field(operation, result)),
        }
    }
    query = query.field(what_if_field(types.input(&request), &what_if));
    let roots: std::collections::BTreeSet<_> =
        results.iter().map(|(_, result)| result.as_str()).chain([what_if.as_str()]).collect();
    let links = LINKS.iter().filter_map(|link| {
        let (operation, result) = results.iter().find(|(operation, _)| operation.name == link.operation)?;
        Some((link.from, link_field(link, operation, result)))
    });
    for (name, field) in links.chain(roots.into_iter().map(|name| (name, snapshot_field(&info)))) {
        if let Some((name, object)) = types.objects.remove_entry(name) {
            types.objects.insert(name, object.field(field));
        }
    }
    types.into_all().fold(
        Schema::build("Query", Some("Mutation"), None).register(query).register(mutation),
        SchemaBuilder::register,
    )
}
