"""What must hold through any outage: the last good picture marked stale, then a fresh one, and a gap between."""

import time

from scripts.agreement.objects import name_of
from scripts.agreement.plane import wait_for

from .case import ClusterCase, node, pod, report
from .faces import banners, on_every_face, pods_by_face
from .proxy import Proxy
from .stowage import Placements, Server, moment, seconds

BEFORE: Placements = {"stays": "node-a", "goes": "node-b"}
AFTER: Placements = {"stays": "node-a", "comes": "node-b"}
PAGES = ["/", "/pods", "/nodes/node-a", "/embed/nodes"]
WATCH_SECONDS, FIRST_PAUSE = 20, 0.25
POD_REQUESTS = r"GET /api/v1/pods\?"


class OutageCase(ClusterCase):
    def start(self, proxied: bool = True, token: str | None = None) -> Server:
        self.plane.load([pod(name, on) for name, on in BEFORE.items()])
        self.proxy = Proxy(self.plane)
        self.addCleanup(self.proxy.close)
        entry = (self.proxy.url if proxied else None, token or self.api.token)
        server = self.serve(kubeconfig=self.kubeconfig("config", lab=entry))
        self.before = server.committed()
        # Every watch is under way by then.
        time.sleep(1)
        self.assertEqual(banners(server, "/pods"), {})
        return server

    def change_cluster(self) -> None:
        self.api.delete(pod("goes"))
        self.plane.load([pod("comes", "node-b"), node("node-c")])

    def assert_stale(self, server: Server, pods: Placements = BEFORE) -> float:
        """Every face says that it is stale, and still shows the pods. Returns since when."""
        wait_for("staleness", lambda: server.snapshot()["stale"])
        told = server.snapshot()
        self.assertTrue(told["staleReason"])
        answer = server.graphql("{ pods { snapshot { stale staleSince } } }")["pods"]["snapshot"]
        self.assertEqual(answer, {"stale": True, "staleSince": told["staleSince"]})
        since = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds(told["staleSince"])))
        for page in PAGES:
            self.assertIn(f"stale since {since}", banners(server, page).get("Stale", ""), page)
        self.assertEqual(pods_by_face(server), on_every_face(pods))
        return seconds(told["staleSince"])

    def assert_backs_off(self, since: float, attempts: int = 5) -> None:
        """Each pause is twice the one before, give or take a quarter."""
        wait_for("retries", lambda: len(self.proxy.times_of(POD_REQUESTS, since)) >= attempts)
        times = self.proxy.times_of(POD_REQUESTS, since)
        self.assertGreater(times[attempts - 1] - times[0], 0.75 * FIRST_PAUSE * (2 ** (attempts - 1) - 1), times)

    def assert_heals(self, server: Server, outage: str, since: float, during: float) -> None:
        """The mirror comes to equal a fresh list, and the record has one gap from `since` until past `during`."""
        began = time.monotonic()
        self.eventually(lambda: (server.snapshot()["stale"], server.pods()), (False, AFTER))
        report(f"fresh again {time.monotonic() - began:.1f} s after {outage}")
        self.assertEqual(pods_by_face(server), on_every_face(self.listed_pods()))
        nodes = [name_of(item) for item in self.api.items("Node")]
        self.eventually(lambda: [item["name"] for item in server.rest("/nodes")["items"]], nodes)
        self.assertEqual((server.snapshot()["staleSince"], server.snapshot()["missing"]), (None, []))
        self.assertEqual(banners(server, "/pods"), {})

        after = server.committed()
        self.api.delete(pod("comes"))
        self.eventually(server.pods, {"stays": "node-a"})
        spans = server.spans()
        self.assertEqual(len(spans), 2, spans)
        self.assertTrue(since - 1 <= spans[0].last <= since, (since, spans))
        self.assertGreater(spans[1].first, during)
        self.assert_gap(server, moment(during))
        self.assertEqual(server.pods(at=self.before), BEFORE)
        self.assertEqual(server.pods(at=after), AFTER)
