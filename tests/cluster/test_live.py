"""Stowage finds a cluster, follows it and remembers it."""

import json
import statistics
import time
from collections.abc import Callable
from functools import partial

from scripts.agreement.kube import path
from scripts.agreement.objects import Json, obj
from scripts.agreement.plane import wait_for

from .case import NAMESPACE, NODES, ClusterCase, pod, report
from .faces import FACES, on_every_face, pods_by_face
from .stowage import Placements, Server, run


class Following(ClusterCase):
    def bind(self, item: Json, node: str) -> None:
        binding = {"metadata": item["metadata"], "target": {"kind": "Node", "name": node}}
        self.api.call("POST", f"{path(item)}/binding", {"apiVersion": "v1", "kind": "Binding", **binding})

    def delays(self, server: Server, change: Callable[[], object], expected: Placements) -> dict[str, float]:
        """For each face, the time from before the change is sent until a reply has shown it."""
        began = time.monotonic()
        change()
        delays: dict[str, float] = {}

        def all_show_it() -> bool:
            for face, read in FACES.items():
                if face not in delays and read(server, None) == expected:
                    delays[face] = time.monotonic() - began
            return len(delays) == len(FACES)

        wait_for(f"every face to show {expected}", all_show_it, 20)
        return delays

    def test_a_pod_shows_as_it_is_created_bound_and_deleted_and_again_after_a_restart(self) -> None:
        server = self.serve()
        self.assertEqual(pods_by_face(server), on_every_face({}))
        measured: dict[str, list[dict[str, float]]] = {}
        moments: dict[str, Placements] = {}
        for name in (f"web-{number}" for number in range(5)):
            steps: list[tuple[str, Callable[[], object], Placements, int]] = [
                ("created", partial(self.api.create, pod(name)), {name: None}, 0),
                ("bound", partial(self.bind, pod(name), "node-b"), {name: "node-b"}, 250),
                ("deleted", partial(self.api.delete, pod(name)), {}, 0),
            ]
            for step, change, expected, requested in steps:
                measured.setdefault(step, []).append(self.delays(server, change, expected))
                self.assertEqual(server.rest("/nodes/node-b")["resources"]["cpu"]["requested"], requested)
                moments[server.committed()] = expected
        for step, runs in measured.items():
            times = {face: [each[face] * 1000 for each in runs] for face in FACES}
            figures = (f"{face} {statistics.median(each):.0f}/{max(each):.0f}" for face, each in times.items())
            report(f"a pod shows as {step} after (median/worst ms) {', '.join(figures)}")

        self.assertEqual(server.stop(), 0)
        server = self.serve()
        self.assertEqual(len(moments), 15)
        for at, expected in moments.items():
            self.assertEqual(pods_by_face(server, at), on_every_face(expected), at)

    def test_the_nodes_command_prints_what_rest_returns(self) -> None:
        self.api.create(pod("web", "node-a"))
        printed, server = json.loads(self.output("nodes", "-u", "-o", "json")), self.serve()
        self.eventually(lambda: server.snapshot()["usageAbsent"], printed["snapshot"]["usageAbsent"])
        served = server.rest("/nodes")
        for reply in (printed, served):
            del reply["snapshot"]["at"]
        self.assertEqual(printed, served)
        cpu = {item["name"]: item["resources"]["cpu"] for item in printed["items"]}
        self.assertEqual({name: each["idle"] for name, each in cpu.items()}, {"node-a": 3750, "node-b": 4000})


class Finding(ClusterCase):
    def assert_reads(self, server: Server, cluster: str) -> None:
        reply = server.rest("/nodes")
        self.assertEqual([item["name"] for item in reply["items"]], NODES)
        self.assertEqual((reply["snapshot"]["cluster"], reply["snapshot"]["missing"]), (cluster, []))

    def test_the_variable_names_the_kubeconfig(self) -> None:
        self.assert_reads(self.serve(kubeconfig=self.kubeconfig("config", mine=(None, self.api.token))), "mine")

    def test_the_flag_wins_over_the_variable(self) -> None:
        variable = self.kubeconfig("variable", other=(None, "expired"))
        flag = self.kubeconfig("flag", flagged=(None, self.api.token))
        self.assert_reads(self.serve("--kubeconfig", flag, kubeconfig=variable), "flagged")

    def test_the_context_flag_wins_over_the_current_context(self) -> None:
        config = self.kubeconfig("config", current=(None, "expired"), chosen=(None, self.api.token))
        self.assert_reads(self.serve("--context", "chosen", kubeconfig=config), "chosen")
        refused = run(config, "nodes")
        self.assertEqual(refused.returncode, 2)
        self.assertIn("HTTP 401", refused.stderr)

    def test_an_unknown_context_is_an_error_that_lists_the_known_ones(self) -> None:
        done = run(self.plane.kubeconfig, "nodes", "--context", "absent")
        self.assertEqual(done.returncode, 2)
        self.assertIn('no context "absent". It has: lab', done.stderr)


class FurtherKinds(ClusterCase):
    def tried(self, server: Server, item: Json, **request: str) -> Json:
        workload: Json = server.rest("/what-if", {"manifest": json.dumps(item), **request})["workloads"][0]
        return workload

    def assert_changes_verdict(self, added: Json, item: Json, before: str, after: str) -> tuple[Json, Json]:
        """Returns the answers without and with `added`, which are the same when asked later with `at`."""
        server = self.serve()
        without = self.tried(server, item)
        self.assertEqual(without["verdict"], before)
        earlier = server.committed()
        self.api.create(added)
        try:
            self.eventually(lambda: self.tried(server, item)["verdict"], after)
            answer, later = self.tried(server, item), server.committed()
        finally:
            self.api.delete(added)
        self.eventually(lambda: self.tried(server, item)["verdict"], before)
        server.stop()
        server = self.serve()
        self.assertEqual(self.tried(server, item, at=earlier), without)
        self.assertEqual(self.tried(server, item, at=later), answer)
        return without, answer

    def test_a_limit_range_gives_its_default_request(self) -> None:
        limits = [{"type": "Container", "defaultRequest": {"cpu": "5"}}]
        bare = obj("Pod", "bare", NAMESPACE, spec={"containers": [{"name": "main", "image": "images.example/bare"}]})
        added = obj("LimitRange", "defaults", NAMESPACE, spec={"limits": limits})
        _, answer = self.assert_changes_verdict(added, bare, "fits", "does-not-fit")
        self.assertEqual(answer["message"], "0/2 nodes are available: 2 Insufficient cpu.")

    def test_a_priority_class_lets_a_pod_preempt(self) -> None:
        self.plane.load([pod("small", "node-a", "3"), pod("half-1", "node-b", "2"), pod("half-2", "node-b", "2")])
        urgent = pod("urgent", cpu="3")
        urgent["spec"]["priorityClassName"] = "urgent"
        added = obj("PriorityClass", "urgent", value=1000)
        without, answer = self.assert_changes_verdict(added, urgent, "refused", "fits-by-preemption")
        self.assertIn("no PriorityClass with name urgent was found", without["message"])
        self.assertEqual((answer["preemption"]["node"], answer["preemption"]["victims"]), ("node-a", ["shop/small"]))
