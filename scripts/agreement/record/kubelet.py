"""Stands in for the kubelets and the volume provisioner, so that controllers can make progress."""

import contextlib
import time
from collections.abc import Callable
from http import HTTPStatus

from ..kube import Client, Refused
from ..objects import ZONE, Json, name_of, obj
from ..scenarios.storage import BIND_COMPLETED, volume_for

SELECTED_NODE = "volume.kubernetes.io/selected-node"
CONTROLLERS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")
QUIET_SECONDS = 0.8


def _unschedulable(pod: Json) -> bool:
    return any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", []))


class Kubelet:
    """Looks after the pods and claims of one namespace."""

    def __init__(self, api: Client, namespace: str) -> None:
        self.api, self.namespace = api, namespace

    def items(self, kind: str) -> list[Json]:
        return self.api.items(kind, self.namespace)

    def _tend(self, pod: Json) -> bool:
        """Starts or finishes the pod. False while it has yet to come to rest."""
        if "deletionTimestamp" in pod["metadata"]:
            self.api.delete(pod)
        elif "nodeName" not in pod["spec"]:
            return _unschedulable(pod)
        elif pod["status"]["phase"] == "Running":
            return True
        else:
            # A controller counts a pod as available by the time at which it became ready.
            since = pod["metadata"]["creationTimestamp"]
            ready = {"type": "Ready", "status": "True", "lastTransitionTime": since}
            self.api.set_status(pod, {"phase": "Running", "startTime": since, "conditions": [ready]})
        return False

    def _provision(self, claim: Json) -> None:
        node = claim["metadata"].get("annotations", {}).get(SELECTED_NODE)
        if node and "volumeName" not in claim["spec"]:
            volume = volume_for(claim, self.api.get(obj("Node", node))["metadata"]["labels"].get(ZONE))
            self.api.create(volume)
            self.api.patch(
                claim, {"metadata": {"annotations": BIND_COMPLETED}, "spec": {"volumeName": name_of(volume)}}
            )
            self.api.set_status(claim, {"phase": "Bound"})

    def _round(self) -> list[str] | None:
        """Does what is due. If nothing was, gives the versions of all that could still move."""
        pods, resting = self.items("Pod"), []
        for pod in pods:
            try:
                resting.append(self._tend(pod))
            except Refused as refusal:
                if refusal.status != HTTPStatus.NOT_FOUND:
                    raise
                resting.append(False)
        for claim in self.items("PersistentVolumeClaim"):
            self._provision(claim)
        if not all(resting):
            return None
        owners = [owner for kind in CONTROLLERS for owner in self.items(kind)]
        for owner in owners:
            seen = owner["status"].get("observedGeneration", 0) == owner["metadata"]["generation"]
            if not (seen or "startTime" in owner["status"] or self._is_blocked(owner)):
                return None
        return [item["metadata"]["resourceVersion"] for item in pods + owners + self.items("ResourceQuota")]

    def _is_blocked(self, owner: Json) -> bool:
        """A StatefulSet reports nothing while a quota refuses its pods."""
        return owner["kind"] == "StatefulSet" and bool(self.items("ResourceQuota"))

    def _until_quiet(self, done: Callable[[], bool]) -> None:
        last, since, deadline = None, time.monotonic(), time.monotonic() + 120
        while time.monotonic() < deadline:
            state = self._round()
            if state is None or state != last:
                last, since = state, time.monotonic()
            elif done() or time.monotonic() - since > QUIET_SECONDS:
                return
            time.sleep(0.05)
        raise TimeoutError(f"the namespace {self.namespace} did not come to rest")

    def settle(self, done: Callable[[], bool] = lambda: False) -> None:
        """Works until `done`, or until nothing moves even though the controllers are prodded out of any back-off."""
        while True:
            self._until_quiet(done)
            if done():
                return
            before = [pod["metadata"]["resourceVersion"] for pod in self.items("Pod")]
            for kind in "ReplicaSet", "StatefulSet", "DaemonSet":
                for owner in self.items(kind):
                    self.api.patch(owner, {"metadata": {"annotations": {"prodded": str(time.monotonic_ns())}}})
            self._until_quiet(done)
            if before == [pod["metadata"]["resourceVersion"] for pod in self.items("Pod")]:
                return

    def clear(self) -> None:
        """Empties the namespace, as the garbage collector would."""
        kinds = ("CronJob", *CONTROLLERS, "ControllerRevision", "Pod", "PersistentVolumeClaim", "ResourceQuota")
        while left := [item for kind in kinds for item in self.items(kind)]:
            for item in left:
                with contextlib.suppress(Refused):  # gone already, or still there on the next pass
                    self.api.delete(item)
                    if "finalizers" in item["metadata"]:
                        self.api.patch(item, {"metadata": {"finalizers": None}})
            time.sleep(0.1)
