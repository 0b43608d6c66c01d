//! The binary on the dump, asked over loopback by one client.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use crate::yardstick::{Pass, each_object, times};

struct Server {
    child: Child,
    _data: tempfile::TempDir,
}

impl Server {
    fn start(from: &Path) -> anyhow::Result<Self> {
        let (data, mut command) = (tempfile::tempdir()?, Command::new(env!("CARGO_BIN_EXE_stowage")));
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--time-budget", "60s", "--from"])
            .arg(from)
            .arg("--data-dir")
            .arg(data.path());
        Ok(Self { child: command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?, _data: data })
    }

    /// Waits until it is ready.
    fn address(&mut self) -> anyhow::Result<String> {
        let mut line = String::new();
        BufReader::new(self.child.stdout.take().context("no output")?).read_line(&mut line)?;
        Ok(line.split_whitespace().last().context("the server did not start")?.into())
    }

    fn report_memory(&self, what: &str) -> anyhow::Result<()> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
        println!("| {what} | {} MB | |", peak.context("no peak")? * 1024 / 1_000_000);
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Long enough for the first checkpoint to be written.
const SETTLE: Duration = Duration::from_secs(4);

fn spread_out(replicas: usize) -> Value {
    let own = json!({"matchLabels": {"app": "probe"}});
    let spec = json!({
        "containers": [{"name": "c", "image": "c", "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}],
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": own}]}},
    });
    let spec = json!({"replicas": replicas, "selector": own, "template": {"metadata": {"labels": own["matchLabels"]}, "spec": spec}});
    json!({"manifest": json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "probe"}, "spec": spec}).to_string()})
}

pub fn measure(dump: &Path, pass: Pass) -> anyhow::Result<()> {
    let (began, mut server) = (Instant::now(), Server::start(dump)?);
    let address = server.address()?;
    pass.report("Start to ready", began.elapsed());
    std::thread::sleep(SETTLE);
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    for path in
        ["/api/v1/nodes", "/api/v1/nodes?sort=-cpu", "/nodes", "/", "/groups", "/api/v1/workloads", "/api/v1/pods"]
    {
        let times =
            times(200, || Ok(agent.get(format!("{address}{path}")).call()?.body_mut().read_to_vec().map(drop)?))?;
        pass.report(&format!("`{path}`, p99"), times[197]);
    }
    server.report_memory("Peak memory")?;
    let zone = json!({"removeNodes": {"fieldSelector": "zone=zone-b", "mode": "fail"}});
    for (what, runs, request) in [
        ("A one-replica what-if, p99", 200, spread_out(1)),
        ("1,000 replicas with spread and anti-affinity", 1, spread_out(1000)),
        ("Losing a zone", 1, zone),
    ] {
        let ask = || {
            Ok(agent
                .post(format!("{address}/api/v1/what-if"))
                .send(request.to_string())?
                .body_mut()
                .read_to_vec()
                .map(drop)?)
        };
        pass.report(what, times(runs, ask)?[(runs * 99).div_ceil(100) - 1]);
    }
    drop(server);
    indented(dump)
}

/// The same dump as kubectl prints it, through a pipe.
fn indented(dump: &Path) -> anyhow::Result<()> {
    let mut server = Server::start(Path::new("-"))?;
    let (mut pipe, mut separator) =
        (BufWriter::with_capacity(1 << 20, server.child.stdin.take().context("no input")?), "{\"items\": [\n");
    each_object(dump, |json| {
        pipe.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
        Ok(serde_json::from_str::<Value>(json)?
            .serialize(&mut Serializer::with_formatter(&mut pipe, PrettyFormatter::with_indent(b"    ")))?)
    })?;
    pipe.write_all(b"]}")?;
    drop(pipe);
    server.address()?;
    std::thread::sleep(SETTLE);
    server.report_memory("Peak memory, indented dump")
}
