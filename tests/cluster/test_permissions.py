"""An account that may list only some kinds gets answers that say what they lack."""

import json

from scripts.agreement.objects import KINDS, Json

from .case import NAMESPACE, ClusterCase, pod
from .stowage import Server

RBAC = "rbac.authorization.k8s.io"
ACCOUNTS = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts"
DENIED = ["limitranges", "priorityclasses", "resourcequotas"]


def rules(*resources: str) -> list[Json]:
    return [{"apiGroups": ["*"], "resources": list(resources), "verbs": ["list", "watch"]}]


class Permissions(ClusterCase):
    def add(self, collection: str, **fields: object) -> None:
        self.api.call("POST", collection, {"metadata": {"name": "reader"}, **fields})
        self.addCleanup(self.api.call, "DELETE", f"{collection}/reader")

    def token_for(self, resources: list[str]) -> str:
        self.add(ACCOUNTS)
        self.add(f"/apis/{RBAC}/v1/clusterroles", rules=rules(*resources))
        self.add(
            f"/apis/{RBAC}/v1/clusterrolebindings",
            roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "reader"},
            subjects=[{"kind": "ServiceAccount", "name": "reader", "namespace": NAMESPACE}],
        )
        return str(self.api.call("POST", f"{ACCOUNTS}/reader/token", {"spec": {}})["status"]["token"])

    def unchecked(self, server: Server, **request: str) -> list[str]:
        """The resources that a what-if says it lacks."""
        reply = server.rest("/what-if", {"manifest": json.dumps(pod("new")), **request})
        self.assertEqual(reply["verdict"], "fits")
        notes = [note["message"] for note in reply["unchecked"] if note["code"] == "missing-kind"]
        return sorted(note.partition("(")[2].partition(")")[0] for note in notes)

    def test_denied_kinds_are_missing_and_unchecked_until_they_are_granted(self) -> None:
        self.api.create(pod("web", "node-a"))
        allowed = [plural for _, plural, _ in KINDS.values() if plural not in DENIED]
        server = self.serve(kubeconfig=self.kubeconfig("config", lab=(None, self.token_for(allowed))))
        self.eventually(lambda: sorted(server.snapshot()["missing"]), DENIED)
        self.assertEqual((server.snapshot()["stale"], server.pods()), (False, {"web": "node-a"}))
        answer = server.graphql("{ pods { snapshot { missing } } }")
        self.assertEqual(sorted(answer["pods"]["snapshot"]["missing"]), DENIED)
        self.assertEqual(self.unchecked(server), DENIED)
        at = server.committed()

        role = f"/apis/{RBAC}/v1/clusterroles/reader"
        self.api.call("PATCH", role, {"rules": rules(*allowed, *DENIED)}, "application/merge-patch+json")
        self.eventually(lambda: server.snapshot()["missing"], [])
        self.assertEqual(self.unchecked(server), [])
        self.assertEqual(sorted(server.rest("/summary", at=at)["snapshot"]["missing"]), DENIED)
        self.assertEqual(self.unchecked(server, at=at), DENIED)
