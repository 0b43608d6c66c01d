"""schemathesis finds no server error, and nothing that differs from the OpenAPI document."""

import json
import os
import sys
from pathlib import Path

import schemathesis

from scripts.agreement.objects import Json

from .case import DemoCase

# Selectors, moments and manifests are strings with a syntax of their own, so a 400 can be right for any of them.
CONFIG = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404", "429"]

# DELETE cancels a report, and what it had found by then stays readable.
[checks.use_after_free]
enabled = false
"""


class OpenApi(DemoCase):
    def test_schemathesis_finds_nothing(self) -> None:
        (self.folder / "schemathesis.toml").write_text(CONFIG)
        printed = self.tool(
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"http://{self.address}/openapi.json", "--checks", "all", "--seed", "1", "--no-color"),
            *("--max-examples", os.environ.get("EXAMPLES", "30")),
            *(f"--header={name}: {value}" for name, value in self.server.headers.items()),
        )
        paths = json.loads(self.server.text("/openapi.json"))["paths"]
        self.assertIn(f"Tested: {sum(map(len, paths.values()))}", printed)
        print(printed[-600:], file=sys.stderr)

    def test_real_answers_match_too(self) -> None:
        """Random requests seldom name a node or hold a manifest, and so miss the largest answers."""
        schema = schemathesis.openapi.from_dict(json.loads(self.server.text("/openapi.json")))
        pod = self.server.rest("/pods", phase="Running", namespace="kube-system")["items"][0]
        node = {"name": pod["node"]}
        named = {"namespace": pod["namespace"], "name": pod["name"]}
        workload = {"namespace": pod["namespace"], "kind": pod["workloadKind"], "name": pod["workloadName"]}
        what_ifs: list[Json] = [
            {"podShape": {"requests": {"cpu": "2"}}, "replicas": "max"},
            {"podShape": {"requests": {"cpu": "400"}}, "addNodes": [{"like": pod["node"]}]},
            {"removeNodes": {"fieldSelector": "zone=zone-b"}},
        ]
        cases = [
            *(
                schema[f"/nodes/{{name}}{more}"]["GET"].Case(path_parameters=node)
                for more in ("", "/group", "/timeline")
            ),
            schema["/pods/{namespace}/{name}"]["GET"].Case(path_parameters=named),
            schema["/workloads/{namespace}/{kind}/{name}"]["GET"].Case(path_parameters=workload),
            schema["/namespaces/{name}"]["GET"].Case(path_parameters={"name": pod["namespace"]}),
            schema["/nodes"]["GET"].Case(query={"withPods": "true"}),
            *(schema["/what-if"]["POST"].Case(body=body, media_type="application/json") for body in what_ifs),
        ]
        for case in cases:
            reply = case.call(f"http://{self.address}/api/v1", headers=self.server.headers, proxies={"all": ""})
            self.assertEqual(reply.status_code, 200, case.path)
            case.operation.validate_response(reply)
