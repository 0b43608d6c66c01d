"""A real PostgreSQL for each test, with collectors and servers on it."""

from pathlib import Path

from scripts.agreement.plane import wait_for
from scripts.postgres import PASSWORD, postgres

from . import ports
from .case import ClusterCase
from .stowage import Process, Server

WRITING, STANDING_BY = "recording history", "standing by"


def is_writer(collector: Process) -> bool:
    return collector.log.rfind(WRITING) > collector.log.rfind(STANDING_BY)


class DatabaseCase(ClusterCase):
    def setUp(self) -> None:
        super().setUp()
        self.postgres = self.enterContext(postgres(ports.POSTGRES))
        self.url = self.postgres.new_database("fleet")
        self.no_cluster = self.folder / "no-kubeconfig"

    def watch(self, process: Process) -> None:
        self.addCleanup(lambda: self.assertNotIn(PASSWORD, process.log))
        self.addCleanup(process.kill)

    def collect(self, name: str, kubeconfig: Path | None = None) -> Process:
        """Returns once it either writes or stands by."""
        arguments = ("collect", "--cluster-name", name, "--database-url", self.url)
        collector = Process(kubeconfig or self.plane.kubeconfig, *arguments)
        self.watch(collector)
        wait_for("a collector", lambda: WRITING in collector.log or STANDING_BY in collector.log)
        return collector

    def serve_database(self, *arguments: str) -> Server:
        server = Server(self.no_cluster, self.data, "--database-url", self.url, *arguments)
        self.watch(server)
        server.await_ready()
        return server
