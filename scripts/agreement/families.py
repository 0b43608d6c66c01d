"""The families of cases, by name."""

from collections.abc import Callable
from typing import TypeVar

from .cases import Case
from .plane import Plane
from .record.planning import record_drains, record_series
from .record.probes import record_probes
from .record.workloads import record_rollouts, record_templates
from .scenarios.admission import Admission, Defaults
from .scenarios.core import Core
from .scenarios.placement import Placement, Profiles
from .scenarios.planning import Count, Drain, Replicas
from .scenarios.preemption import Nominated, Preemption, Skew
from .scenarios.storage import Disks, Volumes
from .scenarios.workloads import Rollouts, Templates

S = TypeVar("S")
Recorder = Callable[[Plane, int], Case]


def _family(record: Callable[[Plane, S], Case], scenario: Callable[[int], S]) -> Recorder:
    return lambda plane, seed: record(plane, scenario(seed))


FAMILIES: dict[str, Recorder] = {
    "core": _family(record_probes, Core),
    "admission": _family(record_probes, Admission),
    "defaults": _family(record_probes, Defaults),
    "volumes": _family(record_probes, Volumes),
    "disks": _family(record_probes, Disks),
    "profiles": _family(record_probes, Profiles),
    "placement": _family(record_probes, Placement),
    "preemption": _family(record_probes, Preemption),
    "nominated": _family(record_probes, Nominated),
    "skew": _family(record_probes, Skew),
    "replicas": _family(record_series, Replicas),
    "count": _family(record_series, Count),
    "drain": _family(record_drains, Drain),
    "templates": _family(record_templates, Templates),
    "rollouts": _family(record_rollouts, Rollouts),
}
