//! The faces agree with each other, and treat outside text as text.

use serde_json::{Value, json};

use crate::support::{Home, Patch, Server, assert_mentions, each, expect, list, node, pod, workload};

fn cluster() -> [Value; 4] {
    [node("a", "2", "a"), node("b", "4", "b"), node("c", "8", "b"), pod("p", "b", "1")]
}

fn form(server: &Server, fields: &[(&str, &str)]) -> (u16, String) {
    server.send(
        "/what-if",
        "application/x-www-form-urlencoded",
        &form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish(),
    )
}

#[test]
fn the_command_prints_what_rest_returns() {
    let manifest = list([workload("Deployment", "web", 3, "3")]);
    let home = Home::new().with("cluster.json", list(cluster())).with("web.json", &manifest);
    let server = home.serve("--from cluster.json");
    for (arguments, rest) in [
        ("nodes --sort -cpu.idle", server.get("/nodes?sort=-cpu.idle")),
        ("groups --by zone", server.get("/groups?by=zone")),
        ("what-if -f web.json", server.what_if(json!({"manifest": manifest}))),
    ] {
        let output = home.run(&format!("{arguments} --from cluster.json -o json"));
        let [printed, rest] = [output.json(), rest].map(|answer| answer.with("snapshot: {at: null}"));
        assert_eq!((printed, output.code), (rest, 0));
    }
    assert_mentions(home.run("nodes --from cluster.json").out, &["25% (1 of 4)", "Total"]);
    assert_mentions(
        home.run("groups --from cluster.json --by zone -r cpu -o csv").out,
        &["zone,nodes,not ready,cpu allocatable,cpu requested", "b,2,0,12000,1000"],
    );
}

#[test]
fn graphql_gives_the_same_numbers() {
    let server = Server::of(cluster());
    let query = r#"{ groups(by: "zone") { items { members { items { name resources { name requested capacity } pods { items { name host { name } } } } } } }
                     whatIf(request: {podShape: {requests: [{name: "cpu", value: "3"}]}, replicas: "max"}) { headline room { count } } }"#;
    let reply = server.post("/graphql", 200, json!({"query": query}));
    let node = &reply["data"]["groups"]["items"][1]["members"]["items"][0];
    assert_eq!(node["resources"][0], json!({"name": "cpu", "requested": 1000, "capacity": 4000}), "{reply}");
    assert_eq!(
        (&node["resources"][1]["capacity"], &node["pods"]["items"]),
        (&json!(16_i64 << 30), &json!([{"name": "p", "host": {"name": "b"}}]))
    );
    let rest = server.what_if(json!({"podShape": {"requests": {"cpu": "3"}}, "replicas": "max"}));
    assert_eq!(reply["data"]["whatIf"], json!({"headline": rest["headline"], "room": {"count": 3}}));
    assert_eq!(reply["extensions"]["snapshot"], rest["snapshot"]);
}

#[test]
fn the_committed_schema_is_current() {
    let committed = include_str!("../../docs/schema.graphql");
    assert!(
        Server::of(cluster()).text("/schema.graphql").1 == committed,
        "write what /schema.graphql serves to docs/schema.graphql"
    );
}

#[test]
fn the_form_answers_alike_and_its_link_holds_no_pasted_text() {
    let server = Server::of(cluster());
    let secret = "spec: {template: {spec: {containers: [{name: c, image: c, env: [{name: KEY, value: hunter2}], resources: {requests: {cpu: 3}}}]}}}";
    let manifest = list([workload("Deployment", "web", 3, "3").with(secret)]);
    let headline = server.what_if(json!({"manifest": manifest}))["headline"].as_str().unwrap().to_owned();
    let page = form(&server, &[("manifest", &manifest)]).1;
    let link = page.split('"').find(|part| part.starts_with("/what-if?shared=")).unwrap();
    let packed =
        base64::Engine::decode(&base64::engine::general_purpose::URL_SAFE_NO_PAD, link.rsplit('=').next().unwrap())
            .unwrap();
    assert!(!std::io::read_to_string(flate2::read::DeflateDecoder::new(&packed[..])).unwrap().contains("hunter2"));
    assert!(page.contains(&headline) && server.text(link).1.contains(&headline));
    let (status, page) = form(&server, &[("cpu", "2"), ("selector", "typed in (vain")]);
    assert_eq!(status, 400);
    assert_mentions(page, &["value=\"typed in (vain\"", "Cannot read"]);
}

#[test]
fn cursors_walk_a_list_once() {
    let server = Server::of(cluster());
    let first = server.get("/nodes?limit=2&sort=-cpu.capacity");
    let second = server.get(&format!("/nodes?limit=2&sort=-cpu.capacity&cursor={}", first["next"].as_str().unwrap()));
    assert_eq!(
        (each(&first["items"], "name"), each(&second["items"], "name"), &second["next"], &second["total"]),
        (json!(["c", "b"]), json!(["a"]), &json!(null), &json!(3))
    );
}

#[test]
fn errors_name_their_cause() {
    let server = Server::of(cluster());
    for (route, status, part) in [
        ("/nodes?colour=red", 400, "labelSelector"),
        ("/nodes?limit=5001", 400, "5000"),
        ("/nodes?sort=size", 400, "cpu, memory"),
        ("/groups?by=kernel", 400, "kernelVersion"),
        ("/summary?at=noon", 400, "not a moment"),
        ("/summary?at=-1d", 404, "before the record"),
        ("/summary?cluster=other", 404, "no cluster"),
        ("/nodes/nope", 404, "nope"),
        ("/nope", 404, "no route"),
    ] {
        assert_mentions(&expect(status, server.text(&format!("/api/v1{route}")))["detail"], &[part]);
    }
}

#[test]
fn markup_formulas_and_escapes_stay_text() {
    let odd = node("<img src=x>", "1", "=1+1").with("status: {nodeInfo: {kernelVersion: \"\\e[2J<script>\"}}");
    let home = Home::new().with("cluster.json", list([odd]));
    let server = home.serve("--from cluster.json");
    for path in [
        "/",
        "/nodes?columns=kernelVersion",
        "/nodes/%3Cimg%20src%3Dx%3E",
        "/groups?by=kernelVersion",
        "/what-if?cpu=2",
        "/embed/nodes",
    ] {
        let (status, page) = server.text(path);
        assert!(
            status == 200 && page.contains("&#60;") && !page.contains("<img src=x") && !page.contains("<script>"),
            "{path}"
        );
    }
    assert_mentions(server.text("/groups?by=zone&csv=groups").1, &["\n'=1+1,1,"]);
    assert!(!home.run("groups --by kernelVersion --from cluster.json").out.contains('\u{1b}'));
}

#[test]
fn other_sites_cannot_use_a_visitors_browser() {
    let server = Server::of(cluster());
    let rebound = server.agent.get(&server.address).header("Host", "attacker.example").call().unwrap();
    let posted = server
        .agent
        .post(format!("{}/what-if", server.address))
        .header("Sec-Fetch-Site", "cross-site")
        .send("cpu=1")
        .unwrap();
    assert_eq!([rebound.status(), posted.status()], [403, 403]);
}
