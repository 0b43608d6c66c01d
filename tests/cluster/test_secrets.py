"""What may hold a secret is neither kept nor shown."""

import json

from scripts.agreement.objects import Json, workload

from .case import NAMESPACE, ClusterCase, node, pod

SECRET = "hunter2"
ROUTES = ["/nodes", "/nodes/node-c", "/nodes/node-c/timeline", "/pods", "/workloads", "/pending"]
PAGES = ["/", "/nodes", "/nodes/node-c", "/pods", "/workloads", "/pending"]


def annotated(item: Json) -> Json:
    item["metadata"]["annotations"] = {
        "example.com/password": f"{SECRET}-annotation",
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"password": f"{SECRET}-applied"}),
    }
    return item


def secretive(name: str, on: str | None = None) -> Json:
    item = annotated(pod(name, on))
    main = item["spec"]["containers"][0]
    main["env"] = [{"name": "PASSWORD", "value": f"{SECRET}-env"}]
    main["command"], main["args"] = [f"{SECRET}-command"], [f"--password={SECRET}-arg"]
    item["spec"]["initContainers"] = [{**main, "name": "setup"}]
    return item


class Secrets(ClusterCase):
    def test_env_values_args_and_annotations_reach_no_store_reply_or_log(self) -> None:
        deployment = annotated(workload("Deployment", "vault", NAMESPACE, {"app": "vault"}, secretive("any")["spec"]))
        annotated(deployment["spec"]["template"])
        self.plane.load([annotated(node("node-c")), secretive("listed", "node-c"), deployment])
        self.addCleanup(self.api.delete, deployment)
        server = self.serve(log="trace")
        self.api.create(secretive("watched"))
        self.eventually(server.pods, {"listed": "node-c", "watched": None})
        at = server.committed()

        pods = [f"/pods/{NAMESPACE}/{name}" for name in ("listed", "watched")]
        paths = [*PAGES, *pods, *(f"/api/v1{route}" for route in [*ROUTES, *pods, f"{pods[1]}/timeline"])]
        seen = {path: server.text(path) for path in paths}
        seen["what-if"] = server.text("/api/v1/what-if", {"pod": f"{NAMESPACE}/watched"})
        seen["live export"] = self.output("export")
        server.stop()
        seen["log"] = server.log
        seen["export"] = self.output("export", "--data-dir", self.data, "--at", at)
        seen |= {file.name: file.read_text("latin-1") for file in self.data.iterdir()}

        for name in ("listed", "watched", "vault", "node-c"):
            self.assertIn(f'"name":"{name}"', seen["export"])
        self.assertIn("history.sqlite", seen)
        self.assertEqual([place for place, text in seen.items() if SECRET in text], [])
        self.assertEqual([place for place, text in seen.items() if self.api.token in text], [])
