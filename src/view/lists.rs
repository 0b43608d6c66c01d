//! The lists that the pages and the commands share, each from its parameters.

use super::{Section, capacity, pod};
use crate::model::Text;
use crate::model::attribute::Attribute;
use crate::query::groups::natural_key;
use crate::query::nodes::resource_names;
use crate::query::resources::Resources;
use crate::service::{Params, Problem, Reading};

/// The resources that `resources` names, each in full or by its last part, such as `gpu`.
fn chosen_resources(reading: &Reading, params: &Params, all: &Resources) -> Result<Vec<Text>, Problem> {
    let Some(wanted) = params.get("resources") else { return Ok(capacity::usual_resources(all)) };
    let (known, mut chosen) = (resource_names(&reading.snapshot), Vec::new());
    for word in wanted.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        let named: Vec<_> =
            known.iter().filter(|name| **name == word || name.rsplit('/').next() == Some(word)).collect();
        if named.is_empty() {
            return Err(Problem::bad(format!("the cluster has no resource {word:?}: use {}", known.join(", "))));
        }
        chosen.extend(named.into_iter().filter(|name| !chosen.contains(*name)).cloned().collect::<Vec<_>>());
    }
    Ok(chosen)
}

pub fn nodes(reading: &Reading, params: &Params) -> Result<Section, Problem> {
    let (list, summary) = (reading.nodes(params)?, reading.summary(params)?);
    let keys = match params.get("columns") {
        Some(columns) => reading.group_keys(columns)?,
        None => [natural_key(&reading.snapshot)]
            .into_iter()
            .filter(|key| matches!(key, Attribute::Pool | Attribute::InstanceType | Attribute::Zone))
            .collect(),
    };
    Ok(capacity::nodes(&list, Some(&summary), &keys, &chosen_resources(reading, params, &summary.resources)?)
        .section("nodes", ""))
}

fn resources(reading: &Reading, params: &Params) -> Result<Vec<Text>, Problem> {
    chosen_resources(reading, params, &reading.summary(params)?.resources)
}

pub fn groups(reading: &Reading, params: &Params) -> Result<Section, Problem> {
    let by = reading.group_keys(params.text("by"))?;
    Ok(capacity::groups(&reading.groups(params)?, &by, &resources(reading, params)?, &params.selectors())
        .section("groups", ""))
}

pub fn namespaces(reading: &Reading, params: &Params) -> Result<Section, Problem> {
    Ok(capacity::namespaces(&reading.namespaces(params)?, &resources(reading, params)?, &params.selectors())
        .section("namespaces", ""))
}

pub fn workloads(reading: &Reading, params: &Params) -> Result<Section, Problem> {
    Ok(capacity::workloads(&reading.workloads(params)?, &resources(reading, params)?).section("workloads", ""))
}

pub fn pods(reading: &Reading, params: &Params) -> Result<Section, Problem> {
    let list = reading.pods(params)?;
    Ok(pod::pods(&list.items, true, reading.now()).paged(list.total).section("pods", ""))
}
