"""A service account that may list and watch some resources."""

from scripts.agreement.objects import KINDS, Json

from .case import NAMESPACE, ClusterCase

RBAC = "rbac.authorization.k8s.io"
ACCOUNTS = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts"
EVERY_KIND = [plural for _, plural, _ in KINDS.values()]


def rules(*resources: str) -> list[Json]:
    return [{"apiGroups": ["*"], "resources": list(resources), "verbs": ["list", "watch"]}]


class Accounts(ClusterCase):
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
        return self.new_token()

    def allow(self, resources: list[str]) -> None:
        role = f"/apis/{RBAC}/v1/clusterroles/reader"
        self.api.call("PATCH", role, {"rules": rules(*resources)}, "application/merge-patch+json")

    def new_token(self) -> str:
        return str(self.api.call("POST", f"{ACCOUNTS}/reader/token", {"spec": {}})["status"]["token"])
