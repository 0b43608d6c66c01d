"""Restarts and backups keep the record, and a store that cannot be used is left alone."""

import contextlib
import hashlib
import sqlite3
import time
from pathlib import Path

from scripts.agreement.objects import Json

from .case import ClusterCase, pod
from .churn import churn
from .stowage import Server

PAGE = 4096
CHANGES = ["nodesAdded", "nodesRemoved", "nodesUpgraded", "readiness", "namespaces", "workloads"]


class StoreCase(ClusterCase):
    @property
    def file(self) -> Path:
        return self.data / "history.sqlite"

    def sql(self, statement: str) -> list[tuple[object, ...]]:
        with contextlib.closing(sqlite3.connect(self.file, isolation_level=None)) as store:
            return store.execute(statement).fetchall()

    def record(self) -> tuple[Server, str]:
        """A running server with one pod in its checkpoint and one in its log, and a moment that has both."""
        self.api.create(pod("listed", "node-a"))
        server = self.serve()
        server.committed()
        self.api.create(
            {**pod("watched", "node-b"), "status": {"phase": "Running", "startTime": "2020-01-01T00:00:00Z"}}
        )
        self.eventually(lambda: server.pods(phase="Running"), {"watched": "node-b"})
        return server, server.committed()


class Keeping(StoreCase):
    def test_a_restart_on_an_unchanged_cluster_records_no_change(self) -> None:
        server, before = self.record()
        tables = ["SELECT * FROM log ORDER BY first_ms", "SELECT * FROM checkpoints ORDER BY at_ms, part"]
        for end in (Server.stop, Server.kill):
            end(server)
            rows = [self.sql(table) for table in tables]
            self.assertTrue(all(rows))
            server = self.serve()
            after = server.committed()
            time.sleep(1)
            self.assertEqual([self.sql(table) for table in tables], rows)
            changes = server.rest("/changes", **{"from": before, "to": after})
            self.assertEqual({name: changes[name] for name in CHANGES}, {name: [] for name in CHANGES})
            self.assertEqual((changes["before"], changes["after"]["pods"]), (changes["after"], 2))
        self.assertEqual(len(server.spans()), 3)

    def test_a_backup_of_a_running_store_has_the_same_moments(self) -> None:
        server, copy = self.serve(), self.folder / "copy"
        served: dict[str, list[Json]] = {}
        with churn(self.plane):
            while len(served) < 15:
                reply = server.rest("/pods")
                served[reply["snapshot"]["at"]] = reply["items"]
                time.sleep(0.05)
            server.committed()
            self.output("backup", "--data-dir", self.data, copy)
        self.assertEqual((server.snapshot()["historyPaused"], len(server.spans())), (None, 1))
        self.assertGreater(max(map(len, served.values())), 1)

        self.data = copy
        restored = self.serve()
        self.assertEqual(restored.spans()[0].first, server.spans()[0].first)
        self.assertEqual({at: restored.rest("/pods", at=at)["items"] for at in served}, served)

    def test_a_second_writer_is_refused(self) -> None:
        first, _ = self.record()
        second = self.launch()
        self.assertFalse(second.listening())
        self.assertEqual(second.process.wait(), 2)
        self.assertIn(f"another stowage is writing history to {self.data}", second.log)
        self.api.delete(pod("listed"))
        self.eventually(first.pods, {"watched": "node-b"})
        first.committed()
        self.assertEqual(len(first.spans()), 1)


class Refusing(StoreCase):
    def setUp(self) -> None:
        super().setUp()
        self.assertEqual(self.record()[0].stop(), 0)

    def digest(self) -> dict[str, str]:
        """Of the store and its write-ahead log, unless that is empty."""
        files = [file for file in self.data.iterdir() if file.stat().st_size and not file.name.endswith("-shm")]
        return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}

    def overwrite(self, offset: int, length: int) -> None:
        with self.file.open("r+b") as file:
            file.seek(offset)
            file.write(b"\xa5" * length)

    def assert_refused(self, cause: str) -> None:
        before, server = self.digest(), self.launch()
        self.assertFalse(server.listening(), server.log)
        self.assertEqual(server.process.wait(), 2)
        self.assertIn(cause, server.log)
        self.assertEqual(self.digest(), before)

    def assert_reported(self) -> None:
        """Damage deep in the file may be met only once the server runs, and then pauses history."""
        before, server = self.digest(), self.launch()
        if server.listening():
            server.await_ready()
            self.eventually(lambda: "damaged" in (server.snapshot()["historyPaused"] or ""), True, 10)
            server.stop()
        else:
            self.assertEqual(server.process.wait(), 2)
        self.assertIn("damaged", server.log)
        self.assertEqual(self.digest(), before)

    def test_a_newer_format(self) -> None:
        self.sql("PRAGMA user_version = 99")
        self.assert_refused("was written by a newer stowage, in format 99")

    def test_a_damaged_header(self) -> None:
        self.overwrite(0, 100)
        self.assert_refused("damaged")

    def test_a_truncated_file(self) -> None:
        whole = self.file.read_bytes()
        self.file.write_bytes(whole[: len(whole) // 2])
        self.assert_refused("damaged")

    def test_damage_to_all_but_the_first_page(self) -> None:
        self.overwrite(PAGE, self.file.stat().st_size - PAGE)
        self.assert_refused("damaged")

    def test_a_damaged_page_of_the_log(self) -> None:
        ((page,),) = self.sql("SELECT rootpage FROM sqlite_schema WHERE name = 'log'")
        assert isinstance(page, int)
        self.overwrite((page - 1) * PAGE, PAGE)
        self.assert_reported()

    def test_a_damaged_checkpoint(self) -> None:
        self.sql("UPDATE checkpoints SET body = substr(body, 1, length(body) / 2)")
        self.assert_reported()
