"""What every test starts from: the demo, behind a token."""

import secrets
import subprocess
import tempfile
import unittest
from pathlib import Path

from scripts.agreement.plane import environment
from tests.cluster.stowage import Server


class DemoCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        token = secrets.token_hex(16)
        (self.folder / "tokens").write_text(token)
        flags = ["--demo", "--token-file", str(self.folder / "tokens")]
        self.server = Server(self.folder / "no-kubeconfig", self.folder / "data", *flags)
        self.addCleanup(self.server.kill)
        self.server.headers = {"Authorization": f"Bearer {token}"}
        self.server.await_ready()
        self.address = f"127.0.0.1:{self.server.port}"

    def tool(self, *command: str | Path, text: str = "") -> str:
        """What a program that must succeed prints."""
        env = environment(self.folder / "no-kubeconfig")
        done = subprocess.run(
            command, cwd=self.folder, env=env, input=text, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout
