"""A large, seeded cluster whose objects weigh what real ones do (env, probes, status, managedFields).

    python3 scripts/big_cluster.py NODES PODS > cluster.json

The dump is a List with one object a line. PODS includes three DaemonSet pods a node, StatefulSet pods,
three priorities and some terminating pods.
"""

import base64
import contextlib
import http.client
import itertools
import json
import random
import sys
import uuid
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

rng = random.Random()
BORN = "2026-01-05T08:00:00Z"
ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
SHAPES = [("m.4xlarge", 16, 64), ("m.8xlarge", 32, 128), ("r.4xlarge", 16, 128), ("g.12xlarge", 48, 192)]
SPACES = [f"team-{i:03}" for i in range(120)]


def uid() -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def field_set(value: object) -> Json:
    if isinstance(value, dict):
        return {f"f:{key}": field_set(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return {
            "k:" + json.dumps({key: item[key]}, separators=(",", ":")): field_set(item)
            for item in value
            if isinstance(item, dict)
            for key in ("name", "type")
            if key in item and "containerID" not in item
        }
    return {}


def managed(manager: str, **parts: Json) -> Json:
    return {
        "manager": manager,
        "operation": "Update",
        "apiVersion": "v1",
        "time": BORN,
        "fieldsType": "FieldsV1",
        "fieldsV1": field_set(parts),
    }


def node(index: int) -> Json:
    name, (shape, cores, gib) = f"node-{index:05}", rng.choices(SHAPES, [5, 3, 1.5, 0.5])[0]
    capacity = {
        "cpu": str(cores),
        "memory": f"{gib * 1048576 - 213404}Ki",
        "pods": "110",
        "ephemeral-storage": "104845292Ki",
    }
    if shape.startswith("g."):
        capacity["nvidia.com/gpu"] = "4"
    kernel = rng.choices(["6.1.112", "6.8.0-51", "6.12.9"], [6, 3, 1])[0]
    ready = not (kernel == "6.12.9" and rng.random() < 0.2)
    labels = {
        HOST: name,
        ZONE: f"zone-{'abc'[index % 3]}",
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": shape,
        "pool": f"{shape[0]}-{index % 4}",
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "uid": uid(), "creationTimestamp": BORN, "labels": labels},
        "spec": {"taints": [] if ready else [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]},
        "status": {
            "capacity": capacity,
            "allocatable": {**capacity, "cpu": f"{cores * 1000 - 110}m", "memory": f"{gib * 1048576 - 3104604}Ki"},
            "conditions": [
                {"type": "Ready", "status": str(ready), "lastHeartbeatTime": BORN, "lastTransitionTime": BORN}
            ],
            "images": [
                {"names": [f"images.example/app-{i}:v3"], "sizeBytes": (40 + i % 700) << 20}
                for i in rng.sample(range(3000), 30)
            ],
            "nodeInfo": {
                "kernelVersion": kernel,
                "osImage": "Ubuntu 24.04.3 LTS",
                "kubeletVersion": "v1.34.3",
                "containerRuntimeVersion": "containerd://1.7.27",
                "architecture": "amd64",
                "operatingSystem": "linux",
                "machineID": uid(),
                "systemUUID": uid(),
                "bootID": uid(),
                "kubeProxyVersion": "",
            },
        },
    }


def workload(index: int, kind: str) -> Json:
    app = f"app-{index}"
    cpu, memory = (
        (100, 128)
        if kind == "DaemonSet"
        else (rng.choice([50, 100, 250, 500, 1000]), rng.choice([128, 256, 512, 1024, 4096]))
    )
    priority = 2000001000 if kind == "DaemonSet" else rng.choice([0, 0, 0, 100, 1000])
    containers = [
        {
            "name": "app",
            "image": f"images.example/{app}:v3",
            "env": [{"name": f"SETTING_{i}", "value": f"value-of-setting-{i}"} for i in range(12)],
            "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
            "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10},
            "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": True}],
            "resources": {
                "requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"},
                "limits": {"cpu": f"{cpu * 3}m", "memory": f"{memory * 2}Mi"},
            },
        }
    ]
    spec: Json = {
        "containers": containers,
        "priority": priority,
        "schedulerName": "default-scheduler",
        "serviceAccountName": app,
        "volumes": [{"name": "config", "configMap": {"name": app, "defaultMode": 420}}],
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("not-ready", "unreachable")
        ],
    }
    if rng.random() < 0.4:
        spec["initContainers"] = [
            {
                "name": "proxy",
                "image": "images.example/proxy:v1",
                "restartPolicy": "Always",
                "resources": {
                    "requests": {"cpu": "50m", "memory": "64Mi"},
                    "limits": {"cpu": "500m", "memory": "256Mi"},
                },
            }
        ]
    own = {"labelSelector": {"matchLabels": {"app": app}}}
    work = {
        "app": app,
        "kind": kind,
        "space": rng.choice(SPACES),
        "hash": f"{rng.getrandbits(36):09x}",
        "owner": uid(),
        "spec": spec,
    }
    if kind == "DaemonSet":
        return work
    if rng.random() < 0.15:
        spec["affinity"] = {
            "podAntiAffinity": {
                "preferredDuringSchedulingIgnoredDuringExecution": [
                    {"weight": 100, "podAffinityTerm": {**own, "topologyKey": HOST}}
                ]
            }
        }
    elif rng.random() < 0.05:
        spec["affinity"] = {
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{**own, "topologyKey": HOST}]}
        }
    if rng.random() < 0.2:
        spec["topologySpreadConstraints"] = [
            {**own, "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
        ]
    return work


def pod(index: int, work: Json, node_name: str) -> Json:
    kind = work["kind"]
    owner = f"{work['app']}-{work['hash']}" if kind == "ReplicaSet" else work["app"]
    name = f"{owner}-{index}" if kind == "StatefulSet" else f"{owner}-{index:05x}"
    labels = {
        "app": work["app"],
        "tier": "backend",
        "pod-template-hash" if kind == "ReplicaSet" else "controller-revision-hash": work["hash"],
    }
    token = {
        "name": f"kube-api-access-{rng.getrandbits(20):05x}",
        "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]},
    }
    spec = {**work["spec"], "nodeName": node_name, "volumes": [*work["spec"]["volumes"], token]}
    if kind == "StatefulSet":
        labels |= {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": str(index)}
    if kind == "DaemonSet":
        spec["affinity"] = {
            "nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {
                    "nodeSelectorTerms": [
                        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node_name]}]}
                    ]
                }
            }
        }
    leaving = (
        {"deletionTimestamp": "2036-01-01T00:00:00Z", "deletionGracePeriodSeconds": 30} if rng.random() < 0.005 else {}
    )
    status = {
        "phase": "Running",
        "qosClass": "Burstable",
        "startTime": BORN,
        "podIP": f"100.{64 + (index >> 16)}.{index >> 8 & 255}.{index & 255}",
        "conditions": [
            {"type": kind, "status": "True", "lastTransitionTime": BORN}
            for kind in ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
        ],
        "containerStatuses": [
            {
                "name": each["name"],
                "image": each["image"],
                "imageID": f"{each['image']}@sha256:{rng.getrandbits(256):064x}",
                "containerID": f"containerd://{rng.getrandbits(256):064x}",
                "ready": True,
                "started": True,
                "restartCount": 0,
                "state": {"running": {"startedAt": BORN}},
                "resources": each["resources"],
                "allocatedResources": each["resources"]["requests"],
            }
            for each in work["spec"]["containers"]
        ],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "spec": spec,
        "status": status,
        "metadata": {
            "name": name,
            "namespace": work["space"],
            "uid": uid(),
            "creationTimestamp": BORN,
            "labels": labels,
            **leaving,
            "ownerReferences": [
                {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": work["owner"], "controller": True}
            ],
            "managedFields": work.setdefault(
                "managed",
                [
                    managed("kube-controller-manager", metadata={"labels": labels}, spec=work["spec"]),
                    managed("kubelet", status=status),
                ],
            ),
        },
    }


def objects(node_count: int, pod_count: int) -> Iterator[Json]:
    rng.seed(7)
    for name in SPACES:
        yield {
            "apiVersion": "v1",
            "kind": "Namespace",
            "status": {"phase": "Active"},
            "metadata": {"name": name, "uid": uid(), "creationTimestamp": BORN},
        }
    slots: list[str] = []
    for index in range(node_count):
        made = node(index)
        slots += [made["metadata"]["name"]] * (int(made["status"]["capacity"]["cpu"]) // 16)
        yield made
    daemons = [workload(index, "DaemonSet") for index in range(3)]
    works = [
        workload(3 + index, rng.choices(["ReplicaSet", "StatefulSet"], [9, 1])[0])
        for index in range(max(1, pod_count // 50))
    ]
    for index in range(pod_count):
        if index < 3 * node_count:
            yield pod(index, daemons[index % 3], f"node-{index // 3:05}")
        else:
            yield pod(index, rng.choice(works), rng.choice(slots))


def fill_etcd(port: int, items: Iterator[Json]) -> None:
    """Ten times as quick as the API. An API server takes 2 GB for 30,000 pods, so stay below that."""

    def put(item: Json) -> Json:
        names, folder = item["metadata"], {"Namespace": "namespaces", "Node": "minions", "Pod": "pods"}[item["kind"]]
        key = "/".join(filter(None, ["/registry", folder, names.get("namespace"), names["name"]]))
        texts = {"key": key, "value": json.dumps(item, separators=(",", ":"))}
        return {"requestPut": {part: base64.b64encode(text.encode()).decode() for part, text in texts.items()}}

    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
        while batch := [put(item) for item in itertools.islice(items, 100)]:
            link.request("POST", "/v3/kv/txn", json.dumps({"success": batch}))
            if "succeeded" not in (reply := link.getresponse().read().decode()):
                raise RuntimeError(reply)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.stdout.write('{"apiVersion":"v1","items":[\n')
    for position, item in enumerate(objects(int(sys.argv[1]), int(sys.argv[2]))):
        sys.stdout.write((",\n" if position else "") + json.dumps(item, separators=(",", ":")))
    sys.stdout.write('\n],"kind":"List"}\n')
