"""While the API server is out of reach Stowage says so, and afterwards it catches up by itself."""

import subprocess
import time

from scripts.agreement.objects import name_of
from scripts.agreement.plane import SCRIPT, environment, wait_for

from .case import ClusterCase, node, pod, report
from .faces import banners, on_every_face, pods_by_face
from .proxy import Proxy
from .stowage import Placements, Server, moment, seconds

BEFORE: Placements = {"stays": "node-a", "goes": "node-b"}
AFTER: Placements = {"stays": "node-a", "comes": "node-b"}
PAGES = ["/", "/pods", "/nodes/node-a", "/embed/nodes"]
WATCH_SECONDS = 20


class Healing(ClusterCase):
    def start(self, proxied: bool = True) -> Server:
        self.plane.load([pod(name, on) for name, on in BEFORE.items()])
        self.proxy = Proxy(self.plane)
        self.addCleanup(self.proxy.close)
        server = self.serve(
            kubeconfig=self.kubeconfig("config", lab=(self.proxy.url if proxied else None, self.api.token))
        )
        self.before = server.committed()
        # Every watch is under way by then.
        time.sleep(1)
        self.assertEqual(banners(server, "/pods"), {})
        return server

    def control(self, verb: str) -> None:
        env = {**environment(self.plane.kubeconfig), "SCHEDULER_V": "off"}
        command = [str(SCRIPT), verb, str(self.plane.folder), str(self.plane.port)]
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
        self.api.link.close()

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

    def test_the_api_server_is_killed_and_restarted(self) -> None:
        server, killed = self.start(proxied=False), time.time()
        try:
            self.control("down")
            since = self.assert_stale(server)
            self.assertTrue(killed <= since <= time.time())
            time.sleep(1)
            self.assertEqual(self.assert_stale(server), since)
            during = time.time()
        finally:
            self.control("up")
        self.change_cluster()
        self.assert_heals(server, "the API server was back", since, during)

    def test_the_connection_is_cut(self) -> None:
        server, cut = self.start(), time.time()
        self.proxy.refuse()
        since = self.assert_stale(server)
        self.assertAlmostEqual(since, cut + 0.5, delta=0.5)
        self.change_cluster()
        time.sleep(1)
        self.assertEqual(self.assert_stale(server), since)
        during = time.time()
        self.proxy.mend()
        self.assert_heals(server, "a cut connection was mended", since, during)

    def test_a_watch_that_is_cut_once_misses_nothing(self) -> None:
        server = self.start()
        self.proxy.cut()
        self.change_cluster()
        since = seconds(wait_for("staleness", lambda: server.snapshot()["staleSince"]))
        self.assert_heals(server, "a single cut", since, since + 0.1)

    def test_the_connection_goes_silent(self) -> None:
        server = self.start()
        # Silence is dated from when each watch was last heard, which for a quiet kind is its renewal.
        time.sleep(WATCH_SECONDS)
        self.proxy.go_silent()
        silenced = time.time()
        self.change_cluster()
        during = time.time()
        wait_for("staleness", lambda: server.snapshot()["stale"])
        report(f"a silent connection is noticed after {time.time() - silenced:.1f} s")
        # The watches time out one after another, and each may move the outage's start back.
        time.sleep(2)
        since = self.assert_stale(server)
        self.assertTrue(silenced - WATCH_SECONDS <= since <= silenced, (since, silenced))
        self.proxy.mend()
        self.assert_heals(server, "a silent connection was mended", since, during)

    def test_a_watch_expires(self) -> None:
        # A server that began on an empty etcd remembers every version. A restarted one does not.
        self.control("down")
        self.control("up")
        server, began = self.start(), time.time()
        self.proxy.expire_pod_watches()
        since = self.assert_stale(server)
        self.assertTrue(began <= since <= time.time())
        self.assertRegex(server.snapshot()["staleReason"], r"too old resource version.*\(HTTP 410\)")
        self.change_cluster()
        self.assertEqual(self.assert_stale(server), since)
        during = time.time()
        self.proxy.mend()
        self.assert_heals(server, "an expired watch could be replaced", since, during)
