"""Gives a fuzz target its first inputs, from the recorded scheduler cases: fuzz_seeds TARGET FOLDER"""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from .agreement.cases import Case
from .agreement.objects import Json, listing

ROOT = Path(__file__).resolve().parent.parent
WORDS = {
    "quantities": ["250m", "1.5Gi", "-6e9", "+.5E-3", "8Ei", "12345n"],
    "selectors": ["a.io/b in (x, y),!c,d!=e", "n>3,zone==x", r"osImage=a\,b,ready!=true", "!spot=1:NoExecute,*"],
    "manifests": (ROOT / "src/source/demo/workloads.yaml").read_text().split("\n---\n"),
    "dumps": [
        "kind: NodeList\nitems:\n- &a\n  metadata: {name: a}\n- *a\n---\n==== START logs for x\n==== END logs for x\n"
    ],
}


def objects(value: object) -> Iterator[Json]:
    if isinstance(value, dict) and "kind" in value and "metadata" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects(inner)


def seeds(target: str) -> Iterator[bytes]:
    yield from (text.encode() for text in WORDS[target])
    for case in map(Case.read, sorted((ROOT / "tests/scheduler-cases").glob("*/"))):
        kinds = {item["kind"]: item for item in case.cluster["items"]}
        if target == "manifests":
            yield from (json.dumps(item).encode() for item in [*kinds.values(), *objects(case.expected)][:40])
        elif target == "dumps":
            dumps = [json.dumps(listing([kinds["Node"], item])).encode() for item in kinds.values()]
            yield from [*dumps, gzip.compress(dumps[0])]


if __name__ == "__main__":
    (folder := Path(sys.argv[2])).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(sys.argv[1])):
        (folder / f"seed-{number}").write_bytes(seed)
