//! The commands that ask one question and print the answer.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::args::{Asked, Common, Flags, Format, Question};
use super::open::{Purpose, open, read_text};
use super::{print, warn};
use crate::model::Kind;
use crate::model::units::count;
use crate::query::findings::Severity;
use crate::schedule::answer::Verdict;
use crate::service::operations::Reply;
use crate::service::request::WhatIfRequest;
use crate::service::{Params, Problem, Reading, Work};
use crate::view::{self, Section, csv, diagnosis, history, lists, planning};

/// An answer both ways: as the API sends it and as people read it.
struct Answer {
    reply: Box<dyn Reply>,
    sections: Vec<Section>,
    is_yes: bool,
}

type Run = fn(&Reading, &Params) -> Result<Answer, Problem>;

fn both<T: serde::Serialize + Send + 'static>(
    reading: &Reading,
    answer: T,
    sections: impl FnOnce(&T) -> Vec<Section>,
) -> Result<Answer, Problem> {
    Ok(Answer { sections: sections(&answer), reply: reading.reply(answer), is_yes: true })
}

fn listed<T: serde::Serialize + Send + 'static>(reading: &Reading, list: T, table: Section) -> Result<Answer, Problem> {
    both(reading, list, |_| vec![table])
}

pub async fn answer(question: Question) -> anyhow::Result<bool> {
    use Purpose::{Past, Present};
    match question {
        Question::Nodes(asked) => {
            ask(asked, Present, |on, with| listed(on, on.nodes(with)?, lists::nodes(on, with)?)).await
        }
        Question::Groups(asked) => {
            ask(asked, Present, |on, with| listed(on, on.groups(with)?, lists::groups(on, with)?)).await
        }
        Question::Namespaces(asked) => {
            ask(asked, Present, |on, with| listed(on, on.namespaces(with)?, lists::namespaces(on, with)?)).await
        }
        Question::Workloads(asked) => {
            ask(asked, Present, |on, with| listed(on, on.workloads(with)?, lists::workloads(on, with)?)).await
        }
        Question::Findings(asked) => ask(asked, Present, findings).await,
        Question::Suspects(asked) => {
            ask(asked, Present, |on, with| both(on, on.suspects(with)?, |list| vec![diagnosis::suspects(list)])).await
        }
        Question::WhatIf(asked) => ask(asked, Present, what_if).await,
        Question::Pending(asked) => {
            ask(asked, Present, |on, with| both(on, on.pending(with)?, |list| planning::pending(list, on.now()))).await
        }
        Question::Headroom(asked) => {
            ask(asked, Present, |on, with| both(on, on.headroom(with)?, |each| vec![planning::headroom(each)])).await
        }
        Question::SpareNodes(asked) => {
            ask(asked, Present, |on, with| both(on, on.spare_nodes(with)?, planning::spare_nodes)).await
        }
        Question::Resilience(asked) => ask(asked, Present, resilience).await,
        Question::Changes(asked) => ask(asked, Past, |on, with| both(on, on.changes(with)?, history::changes)).await,
        Question::Series(asked) => {
            ask(asked, Past, |on, with| {
                both(on, on.series(with)?, |each| vec![history::points(each).section("series", "")])
            })
            .await
        }
        Question::Forecast(asked) => {
            ask(asked, Past, |on, with| both(on, on.forecast(with)?, |each| vec![history::forecast(each)])).await
        }
    }
}

fn findings(reading: &Reading, params: &Params) -> Result<Answer, Problem> {
    let severity = |text: &str| {
        serde_json::from_value::<Severity>(text.into()).map_err(|error| Problem::bad(format!("--fail-on: {error}")))
    };
    let (threshold, list) = (params.get("failOn").map(severity).transpose()?, reading.findings(params)?);
    let is_yes = threshold.is_none_or(|threshold| list.items.iter().all(|finding| finding.severity < threshold));
    Ok(Answer { is_yes, ..both(reading, list, diagnosis::findings)? })
}

fn what_if(reading: &Reading, params: &Params) -> Result<Answer, Problem> {
    let pod_flags = ["cpu", "memory", "requests", "selector", "tolerations", "priorityClass"];
    let ways =
        [&["manifest"][..], &["pod"], &pod_flags].into_iter().filter(|names| params.only(names) != Params::default());
    if ways.count() > 1 {
        return Err(Problem::bad("give only one of -f, --pod, and the flags that describe a pod, such as --cpu"));
    }
    let answer = reading.what_if(&WhatIfRequest::from_fields(params)?)?;
    Ok(Answer { is_yes: answer.outcome.verdict == Verdict::Fits, ..both(reading, answer, view::what_if::sections)? })
}

fn resilience(reading: &Reading, params: &Params) -> Result<Answer, Problem> {
    use std::io::IsTerminal;
    let mut report = reading.start_resilience(params)?;
    let (id, shows_progress) = (Params::default().with("id", &report.id), std::io::stderr().is_terminal());
    while report.state == "running" {
        if shows_progress {
            eprint!("\rTried {} of {}", report.tried, report.total);
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
        report = reading.resilience(&id)?;
    }
    if shows_progress {
        eprint!("\r{:40}\r", "");
    }
    both(reading, report, planning::resilience)
}

/// A folder stands for its YAML and JSON files, as it does for kubectl.
fn manifest_files(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
    });
    files.sort();
    Ok(files)
}

fn params(flags: &impl Flags, common: &Common) -> anyhow::Result<Params> {
    let mut params = Params::default().with("at", common.at.as_deref().unwrap_or(""));
    for (name, values) in flags.pairs() {
        params = match name {
            "manifest" if !values.is_empty() => {
                let reads_stdin = |path: &Path| path == Path::new("-");
                let both = values.iter().map(Path::new).any(reads_stdin)
                    && common.source.from.iter().any(|path| reads_stdin(path));
                ensure!(!both, "standard input can hold the dump or the manifest, but not both");
                let files = values
                    .iter()
                    .map(|path| manifest_files(path.as_ref()))
                    .collect::<std::io::Result<Vec<_>>>()?
                    .concat();
                let texts = files.iter().map(|path| read_text(path)).collect::<anyhow::Result<Vec<_>>>()?;
                ensure!(texts.iter().any(|text| !text.trim().is_empty()), "the manifest is empty");
                params.with(name, texts.join("\n---\n"))
            }
            _ => params.with(name, values.join(",")),
        };
    }
    Ok(if common.output == Format::Table { params.or("nodeLimit", 10) } else { params })
}

async fn ask<T: clap::Args + Flags>(
    Asked { own, common }: Asked<T>,
    purpose: Purpose,
    run: Run,
) -> anyhow::Result<bool> {
    let params = params(&own, &common)?;
    let is_past = params.get("at").is_some_and(|at| at != "now");
    let opened = open(&common.source, &common.simulation, if is_past { Purpose::Past } else { purpose }).await?;
    let work = move |reading: &Reading, params: &Params| {
        let coverage = &reading.snapshot.origin.coverage;
        coverage.problems.iter().for_each(|problem| warn(format_args!("warning: {problem}")));
        for missing in [Kind::Node, Kind::Pod].into_iter().filter_map(|kind| coverage.lacks(kind)) {
            warn(format_args!(
                "warning: there are no {} to count, so the totals are lower bounds: {}",
                missing.kind.plural(),
                missing.reason
            ));
        }
        if let strays @ 1.. = reading.snapshot.strays().count() {
            warn(format_args!(
                "warning: the totals leave out {} bound to nodes that are not there",
                count(strays, "pod")
            ));
        }
        run(&Reading { unpaged: true, ..reading.clone() }, params)
    };
    let Answer { reply, sections, is_yes } = opened.cluster.read(params, Work::Light, work).await?;
    print(match common.output {
        Format::Table => view::text::render(&sections).into_bytes(),
        Format::Json => format!("{:#}\n", reply.value()?).into_bytes(),
        Format::Yaml => serde_saphyr::to_string(&reply.value()?)?.into_bytes(),
        Format::Csv => csv::render(&csv::main_table(&sections).context("this answer has no table: use -o json")?)?,
    })?;
    Ok(is_yes)
}
