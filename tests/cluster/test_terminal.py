"""What a command shows on a terminal."""

import os
import pty
import subprocess

from .case import ClusterCase
from .stowage import binary, child_environment


class Terminal(ClusterCase):
    def watch(self, until: str, *arguments: str, **env: str) -> str:
        """What reaches standard error up to those words. Standard input stays open, and empty."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        inherited = {
            name: value for name, value in child_environment(self.plane.kubeconfig).items() if name != "NO_COLOR"
        }
        command = ["timeout", "30", str(binary()), *arguments]
        with subprocess.Popen(
            command, env=inherited | env, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs
        ) as child:
            os.close(theirs)
            shown = ""
            while until not in shown:
                shown += os.read(ours, 4096).decode()
            child.terminate()
        return shown

    def test_a_long_read_shows_progress(self) -> None:
        self.assertRegex(self.watch("(1 s)", "nodes", "--from", "-"), r"Reading the cluster: 0 objects \(1 s\)\r?")

    def test_no_color_is_respected(self) -> None:
        flags = ("serve", "--listen", "127.0.0.1:0", "--data-dir", str(self.data), "--as", "nobody")
        self.assertIn("\x1b[", self.watch("may not list", *flags))
        self.assertNotIn("\x1b[", self.watch("may not list", *flags, NO_COLOR="1"))
