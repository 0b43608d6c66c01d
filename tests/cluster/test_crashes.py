"""`kill -9` loses nothing that was committed, and at most a second of the rest."""

import os
import random
import time

from scripts.agreement.objects import Json

from .case import ClusterCase, pod, report
from .churn import churn
from .stowage import Server, Span, moment, seconds

ROUNDS = int(os.environ.get("ROUNDS", "10"))
SEED = int(os.environ.get("SEED", "1"))
QUIET_ROUNDS = 5

# `snapshot.at` -> the pods that were served with it.
Served = dict[str, list[Json]]


class Crashes(ClusterCase):
    def setUp(self) -> None:
        super().setUp()
        self.random = random.Random(SEED)

    def observe(self, server: Server, longest: float) -> tuple[Served, Span]:
        """Reads for a random time. Returns what was served, and what of this run was seen on record."""
        server.committed()
        served: Served = {}
        until = time.monotonic() + self.random.uniform(longest / 5, longest)
        while True:
            reply = server.rest("/pods", limit="5000")
            self.assertEqual((reply["snapshot"]["stale"], reply["snapshot"]["historyPaused"]), (False, None))
            self.assertEqual(served.setdefault(reply["snapshot"]["at"], reply["items"]), reply["items"])
            if time.monotonic() >= until:
                return served, server.spans()[-1]
            time.sleep(0.02)

    def assert_recalls(self, server: Server, served: Served) -> None:
        for at, pods in served.items():
            self.assertEqual(server.rest("/pods", limit="5000", at=at)["items"], pods, at)

    def crash(self, rounds: int, cluster: str, longest_run: float) -> int:
        """Returns how many moments were compared."""
        server, kept, losses = self.serve(), Served(), []
        for number in range(rounds):
            served, seen = self.observe(server, longest_run)
            killed = time.time()
            server.kill()
            if number % 3 == 2:
                starting = self.launch()
                time.sleep(self.random.uniform(0, 0.15))
                starting.kill()
            server = self.serve()
            server.committed()

            spans = server.spans()
            (span,) = (each for each in spans if each.first == seen.first)
            following = spans[spans.index(span) + 1]
            self.assertGreaterEqual(span.last, seen.last, f"round {number} lost a commit")
            self.assertGreater(following.first, killed)
            self.assert_gap(server, moment((span.last + following.first) / 2))
            losses.append(killed - span.last)
            committed = {at: pods for at, pods in served.items() if seconds(at) <= span.last}
            self.assertTrue(committed)
            self.assert_recalls(server, committed)
            kept |= committed

        self.assert_recalls(server, kept)
        report(
            f"{rounds} kills on a {cluster} cluster, {len(kept)} moments compared; "
            f"the gap starts at most {max(losses) * 1000:.0f} ms before the kill"
        )
        self.assertLessEqual(max(losses), 1)
        return len(kept)

    def test_kills_under_churn(self) -> None:
        with churn(self.plane):
            self.assertGreater(self.crash(ROUNDS, "churning", longest_run=1), ROUNDS)

    def test_kills_on_a_quiet_cluster(self) -> None:
        self.api.create(pod("web", "node-a"))
        self.assertEqual(self.crash(QUIET_ROUNDS, "quiet", longest_run=3), QUIET_ROUNDS)
