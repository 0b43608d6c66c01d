"""promtool accepts the metrics and the example alerts."""

import re
from pathlib import Path

from .case import DemoCase

HERE = Path(__file__).resolve().parent
ALERTS = HERE.parent.parent / "deploy/alerts.yaml"


def series(text: str) -> set[str]:
    return {line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")}


class Metrics(DemoCase):
    def test_promtool_accepts_the_metrics(self) -> None:
        text = self.server.text("/metrics")
        self.tool("promtool", "check", "metrics", text=text)
        names = {each.partition("{")[0] for each in series(text)}
        self.assertEqual(set(re.findall(r"stowage_\w+", ALERTS.read_text())) - names, set())
        self.assertNotIn("node=", self.server.text("/metrics", nodes="false"))

    def test_requests_add_no_labels_of_their_own(self) -> None:
        def visit(word: str) -> set[str]:
            for path in (f"/{word}", f"/nodes/{word}", f"/api/v1/{word}", f"/embed/{word}"):
                self.server.request(path)
            return {each for each in series(self.server.text("/metrics")) if each.startswith("stowage_http")}

        self.assertEqual(visit("one"), visit("other"))

    def test_each_alert_fires_and_keeps_quiet(self) -> None:
        self.tool("promtool", "check", "rules", ALERTS)
        self.tool("promtool", "test", "rules", HERE / "alerts.yaml")
