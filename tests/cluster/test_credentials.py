"""Tokens are rotated and permissions come and go while Stowage runs."""

import json
import time
from pathlib import Path

from scripts.agreement.objects import Json
from scripts.agreement.plane import wait_for

from .accounts import ACCOUNTS, EVERY_KIND, Accounts
from .outage import OutageCase
from .stowage import run


class Credentials(OutageCase, Accounts):
    def kubeconfig_as(self, user: Json) -> Path:
        path = self.kubeconfig("config", lab=(None, ""))
        path.write_text(json.dumps({**json.loads(path.read_text()), "users": [{"name": "lab", "user": user}]}))
        return path

    def test_a_token_is_revoked_and_a_new_one_is_saved(self) -> None:
        server = self.start(token=self.token_for(EVERY_KIND))
        self.api.call("DELETE", f"{ACCOUNTS}/reader")
        self.api.call("POST", ACCOUNTS, {"metadata": {"name": "reader"}})
        # The API server remembers a good token for ten seconds, and checks it when a watch begins.
        wait_for("a refusal", lambda: "HTTP 401" in (server.snapshot()["staleReason"] or ""))
        cut = time.time()
        self.proxy.cut()
        since = self.assert_stale(server)
        self.change_cluster()
        self.assert_backs_off(cut, 4)
        during = time.time()
        self.kubeconfig("config", lab=(self.proxy.url, self.new_token()))
        self.assert_heals(server, "a new token", since, during)

    def test_a_permission_is_taken_away_and_given_back(self) -> None:
        server = self.start(token=self.token_for(EVERY_KIND))
        self.allow([each for each in EVERY_KIND if each != "pods"])
        time.sleep(0.5)
        cut = time.time()
        self.proxy.cut()
        self.assert_backs_off(cut)
        since = self.assert_stale(server)
        self.assertIn('resource "pods"', server.snapshot()["staleReason"])
        self.change_cluster()
        during = time.time()
        self.allow(EVERY_KIND)
        self.assert_heals(server, "the permission was given back", since, during)

    def test_a_token_file_may_end_in_a_newline_and_a_listed_kubeconfig_be_absent(self) -> None:
        path = self.kubeconfig_as({"tokenFile": "token"})
        (self.folder / "token").write_text(f"{self.api.token}\n")
        done = run(self.folder / f"absent:{path}", "nodes")
        self.assertIn("node-a", done.stdout, done.stderr)

    def test_what_a_failing_plugin_prints_is_not_repeated(self) -> None:
        for ending, told in (("exit 3", "plugin ended with exit status: 3"), ("echo ']'", "no ExecCredential")):
            script = ["-c", f"echo {{token: hush}}$((6*7)); {ending}"]
            plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": script}
            path = self.kubeconfig_as({"exec": plugin})
            self.assertEqual([part in run(path, "nodes").stderr for part in (told, "hush")], [True, False])
