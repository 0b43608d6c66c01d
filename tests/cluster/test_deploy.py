"""The manifests apply, and Stowage runs as they would run it."""

import json
import secrets
import subprocess

from scripts.agreement.objects import Json, name_of, obj
from scripts.postgres import postgres

from . import ports
from .case import NAMESPACE, ROOT, OwnClusterCase, node, pod
from .stowage import Process, Server, binary

ACCOUNT = "system:serviceaccount:stowage:stowage"


class Deploy(OwnClusterCase):
    def rules(self, user: str) -> list[Json]:
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
        (self.folder / "review.json").write_text(json.dumps({**review, "spec": {"namespace": "stowage"}}))
        asked = ("create", f"--as={user}", "--validate=false", "-o", "json", "-f", str(self.folder / "review.json"))
        return list(json.loads(self.plane.kubectl(*asked))["status"]["resourceRules"])

    def write_access(self) -> str:
        token = secrets.token_hex(16)
        (self.folder / "access").mkdir()
        for name in ("tokens", "embed-key"):
            (self.folder / "access" / name).write_text(token)
        return token

    def admitted_environment(self, spec: Json, secret: dict[str, str]) -> dict[str, str]:
        # The namespace enforces the restricted standard, so a pod that broke it would be refused.
        self.api.call("POST", "/api/v1/namespaces/stowage/pods?dryRun=All", obj("Pod", "any", "stowage", spec=spec))
        return {
            each["name"]: each["value"].replace("/access/", f"{self.folder}/access/")
            if "value" in each
            else secret[each["valueFrom"]["secretKeyRef"]["key"]]
            for each in spec["containers"][0]["env"]
        }

    def test_it_runs_under_its_own_account_with_nothing_forbidden_and_no_write_verb(self) -> None:
        self.plane.load([obj("Namespace", NAMESPACE), node("node-a"), pod("web", "node-a")])
        self.plane.kubectl("apply", "--warnings-as-errors", "-k", str(ROOT / "deploy"))
        [deployment] = self.api.items("Deployment", "stowage")
        spec = deployment["spec"]["template"]["spec"]
        self.eventually(lambda: len(self.rules(ACCOUNT)) > len(self.rules(f"{ACCOUNT}-other")), True)
        everyones = self.rules(f"{ACCOUNT}-other")
        own = [rule for rule in self.rules(ACCOUNT) if rule not in everyones]
        self.assertEqual({verb for rule in own for verb in rule["verbs"]}, {"list", "watch"})
        self.assertNotIn("secrets", [resource for rule in own for resource in rule["resources"]])

        [container], token, env = spec["containers"], self.write_access(), self.admitted_environment(spec, {})
        own_token = self.plane.kubectl("create", "token", "-n", "stowage", spec["serviceAccountName"]).strip()
        server = Server(self.kubeconfig("config", lab=(None, own_token)), self.data, env=env)
        self.addCleanup(server.kill)
        server.await_ready()
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            self.assertEqual(server.request(container[probe]["httpGet"]["path"])[0], 200)
        self.assertEqual(server.request("/api/v1/pods")[0], 401)
        server.headers = {"Authorization": f"Bearer {token}"}
        self.eventually(lambda: "does not serve metrics.k8s.io" in server.snapshot()["usageAbsent"], True)
        self.api.create(pod("last", "node-a"))
        self.eventually(server.pods, {"web": "node-a", "last": "node-a"})
        snapshot = server.snapshot()
        self.assertEqual((snapshot["missing"], snapshot["stale"]), ([], False))

        self.assertEqual(server.stop(within=spec["terminationGracePeriodSeconds"]), 0)
        self.assertEqual({json.loads(line)["level"] for line in server.lines}, {"INFO"})
        self.assertEqual([secret for secret in (token, own_token) if secret in server.log], [])
        self.assertIn('"name":"last"', self.output("export", "--data-dir", self.data, "--history", "lab"))

    def test_the_overlays_run_collectors_and_servers_side_by_side(self) -> None:
        self.plane.load([obj("Namespace", NAMESPACE), node("node-a"), pod("web", "node-a")])
        for overlay in ("collector", "server"):
            self.plane.kubectl("apply", "--warnings-as-errors", "-k", str(ROOT / "deploy" / overlay))
        self.assertEqual(self.api.items("PersistentVolumeClaim", "stowage"), [])
        templates = {name_of(each): each["spec"]["template"] for each in self.api.items("Deployment", "stowage")}
        [service] = self.api.items("Service", "stowage")
        selected = [
            name for name, each in templates.items() if each["metadata"]["labels"] == service["spec"]["selector"]
        ]
        self.assertEqual(selected, ["stowage"])
        collector, server = templates["stowage-collector"]["spec"], templates["stowage"]["spec"]
        self.assertIs(server["automountServiceAccountToken"], False)

        url = self.enterContext(postgres(ports.POSTGRES)).new_database("fleet")
        token = self.write_access()
        own_token = self.plane.kubectl("create", "token", "-n", "stowage", collector["serviceAccountName"]).strip()
        env = self.admitted_environment(collector, {"database-url": url, "cluster-name": "lab"})
        writer = Process(self.kubeconfig("config", own=(None, own_token)), *collector["containers"][0]["args"], env=env)
        self.addCleanup(writer.kill)
        reader = Server(self.folder / "none", self.data, env=self.admitted_environment(server, {"database-url": url}))
        self.addCleanup(reader.kill)
        reader.await_ready()
        reader.headers = {"Authorization": f"Bearer {token}"}
        self.eventually(reader.states, {"lab": "fresh"})
        self.assertEqual((reader.pods(), reader.snapshot()["missing"]), ({"web": "node-a"}, []))

    def test_the_image_holds_all_that_the_binary_links(self) -> None:
        subprocess.run([ROOT / "scripts/image-root", binary(), self.folder / "image"], check=True)
        [loader] = (self.folder / "image").glob("lib*/**/ld-linux*")
        folders = ":".join({str(library.parent) for library in (self.folder / "image").rglob("*.so*")})
        start = [str(loader), "--inhibit-cache", "--library-path", folders]
        linked = subprocess.check_output([*start, "--list", self.folder / "image/stowage"], text=True)
        self.assertEqual([line for line in linked.splitlines() if "/" in line and str(self.folder) not in line], [])
        self.assertIn(
            "Total", subprocess.check_output([*start, self.folder / "image/stowage", "nodes", "--demo"], text=True)
        )
