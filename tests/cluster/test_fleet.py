"""Several live clusters in one process, of which some cannot be read."""

import json

from .accounts import Accounts
from .case import pod
from .ports import free_port
from .proxy import Proxy
from .stowage import run


class Fleet(Accounts):
    def setUp(self) -> None:
        super().setUp()
        self.plane.load([pod("web", "node-a")])
        self.flaky, silent = Proxy(self.plane), Proxy(self.plane)
        self.addCleanup(self.flaky.close)
        self.addCleanup(silent.close)
        silent.go_silent()
        self.config = self.kubeconfig(
            "config",
            silent=(silent.url, self.api.token),
            down=(f"http://127.0.0.1:{free_port()}", self.api.token),
            forbidden=(None, self.token_for(["leases"])),
            flaky=(self.flaky.url, self.api.token),
            sound=(None, self.api.token),
        )

    def test_a_cluster_that_cannot_be_read_is_shown_as_such_and_holds_up_no_other(self) -> None:
        server = self.serve("--all-contexts", kubeconfig=self.config)
        states = dict.fromkeys(["silent", "down", "forbidden"], "unavailable") | {"flaky": "fresh", "sound": "fresh"}
        # That is less time than it takes to give up on the silent one.
        self.eventually(server.states, states, seconds=15)

        def reason(name: str) -> str:
            return str(server.rest("/clusters", cluster=name)["items"][0]["reason"]).lower()

        self.eventually(lambda: ("refused" in reason("down"), "forbidden" in reason("forbidden")), (True, True))
        self.assertEqual(server.request("/api/v1/pods", cluster="down")[0], 503)
        self.assertEqual(server.text("/fleet").partition("<tbody")[2].count(">Unavailable<"), 3)

        self.flaky.refuse()
        self.eventually(server.states, states | {"flaky": "stale"})
        self.api.create(pod("api", "node-b"))
        self.eventually(lambda: server.pods(cluster="sound"), {"web": "node-a", "api": "node-b"})
        self.assertEqual(server.pods(cluster="flaky"), {"web": "node-a"})
        ranked = [
            (each["name"], each["unproven"]) for each in server.rest("/where", cpu="1")["items"] if each["verdict"]
        ]
        self.assertEqual(ranked, [("sound", False), ("flaky", True)])
        groups = server.rest("/groups", by="cluster")
        self.assertEqual(sorted(group["key"]["cluster"] for group in groups["items"]), ["flaky", "sound"])
        self.assertTrue(groups["snapshot"]["stale"] and groups["snapshot"]["lowerBounds"], groups["snapshot"])

        self.flaky.mend()
        self.eventually(lambda: server.pods(cluster="flaky"), self.listed_pods())
        self.eventually(lambda: [len(server.spans(cluster=name)) for name in ("sound", "flaky")], [1, 2])

    def test_a_command_answers_for_the_contexts_that_it_can_read(self) -> None:
        contexts = [part for name in ("down", "sound", "forbidden") for part in ("--context", name)]
        done = run(self.config, "where", *contexts, "--cpu", "1", "-o", "json")
        verdicts = {each["name"]: each["verdict"] for each in json.loads(done.stdout)["items"]}
        self.assertEqual((done.returncode, verdicts), (0, {"sound": "fits", "down": None, "forbidden": None}))
        self.assertIn("sound", run(self.config, "clusters", "--context", "sound", "--context", "suond").stderr)
