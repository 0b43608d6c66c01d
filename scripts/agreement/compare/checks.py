"""What is compared, and the ways of reading an answer that several comparisons share."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..objects import Json


@dataclass
class Check:
    aspect: str
    want: object
    got: object
    # The node or the step within an entry.
    part: str = ""


@dataclass
class Note:
    """Something worth counting that is neither right nor wrong."""

    text: str
    # Shown with the name of its entry, not counted.
    detail: bool = False


Findings = Iterator[Check | Note]


def nonzero(amounts: Json | None) -> Json:
    return {name: amount for name, amount in (amounts or {}).items() if amount}


def fitting(answer: Json, *fits: str) -> list[str]:
    return sorted(row["name"] for row in answer.get("nodes") or [] if row["fit"] in fits)


def placements(answer: Json) -> dict[str, int]:
    return {each["node"]: each["count"] for each in answer.get("placements") or []}


def recorded_best(outcome: Json) -> list[str]:
    """The nodes among which the scheduler drew."""
    totals = {node: sum(plugins.values()) for node, plugins in (outcome.get("scores") or {}).items()}
    return [node for node in outcome["feasible"] if totals.get(node) == max(totals.values(), default=None)]


def scores(aspect: str, outcome: Json, answer: Json, part: str = "") -> Findings:
    """Each plugin's score and the total. The scheduler scores nothing when only one node fits."""
    if recorded := outcome.get("scores"):
        want = {node: (sum(plugins.values()), nonzero(plugins)) for node, plugins in recorded.items()}
        rows = [row for row in answer.get("nodes") or [] if row["fit"] == "now"]
        yield Check(aspect, want, {row["name"]: (row.get("score"), nonzero(row.get("scores"))) for row in rows}, part)


def requests(aspect: str, entry: Json, answer: Json) -> Findings:
    if "requests" in entry:
        got = nonzero(answer.get("requests"))
        got.pop("pods", None)  # the scheduler's metric leaves out the pod's own slot
        yield Check(aspect, nonzero(entry["requests"]), got)
