"""Input past each stated limit is refused by a process whose CPU time and memory are capped."""

import base64
import gzip
import json
import resource
import subprocess
import zlib

from scripts.agreement.objects import Json, plain_spec, workload
from scripts.bench.tools import Cost

from .case import NAMESPACE, ClusterCase, report
from .stowage import Server, binary, child_environment

CPU_SECONDS, MEGABYTES = 5, 250
# What may be mapped is far more than is touched: stacks and the allocator's reserve count too.
CAPS = {resource.RLIMIT_CPU: CPU_SECONDS, resource.RLIMIT_AS: 4 << 30}
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
WEB = json.dumps(workload("Deployment", "web", NAMESPACE, {"app": "web"}, plain_spec("1m")))
FRAGMENTS = " ".join(f"fragment f{n} on Query {{ ...f{n + 1} ...f{n + 1} }}" for n in range(40))
REFUSED: list[tuple[str, Json, str]] = [
    ("/api/v1/what-if", {"manifest": "#" * (5 << 20)}, "4 MiB"),
    ("/api/v1/what-if", {"manifest": "a: " + "[" * 200_000}, "limit"),
    ("/api/v1/what-if", {"manifest": "- " * 200_000}, "limit"),
    ("/api/v1/what-if", {"manifest": '{"a":' * 200_000}, "limit"),
    ("/api/v1/what-if", {"manifest": LAUGHS}, "aliases"),
    ("/api/v1/what-if", {"manifest": "a: 1\n---\n" * 20_000}, "documents"),
    (
        "/api/v1/what-if",
        {"manifest": "".join(WEB.replace('"web"', f'"web-{n}"') for n in range(2001))},
        "2000 workloads",
    ),
    ("/api/v1/what-if", {"manifest": WEB, "replicas": 2_000_000_000}, "limit"),
    ("/api/v1/what-if", {"addNodes": [{"like": "node-a", "count": 2_000_000_000}]}, "limit"),
    ("/api/v1/what-if", {"removeNodes": {"labelSelector": "a=b," * 1_000_000}}, "selector"),
    (
        "/api/v1/what-if",
        {"shared": base64.urlsafe_b64encode(zlib.compress(b" " * (200 << 20), wbits=-15)).decode().rstrip("=")},
        "damaged",
    ),
    ("/graphql", {"query": "{ summary { nodes } }" + " " * (1 << 20)}, "KiB"),
    ("/graphql", {"query": f"{{ ...f0 }} {FRAGMENTS} fragment f40 on Query {{ __typename }}"}, "fields"),
    (
        "/graphql",
        {"query": "{" + " ".join(f"a{n}: headroom {{ __typename }}" for n in range(100)) + "}"},
        "costs too much",
    ),
]


def cap(pid: int) -> None:
    for kind, most in CAPS.items():
        resource.prlimit(pid, kind, (most, most))


class Limits(ClusterCase):
    def assert_within_caps(self, server: Server) -> None:
        cost = Cost.so_far(server.process.pid)
        report(f"all limits together take {cost.cpu:.1f} s of CPU time and {cost.peak:.0f} MB")
        self.assertLess(cost.peak, MEGABYTES)
        self.assertEqual(server.rest("/summary")["nodes"], 2)

    def test_a_server_refuses_each(self) -> None:
        server = self.serve()
        cap(server.process.pid)
        for path, body, told in REFUSED:
            with self.subTest(body=json.dumps(body)[:70]):
                status, text = server.request(path, body)
                reply = json.loads(text)
                self.assertIn(told, reply["errors"][0]["message"] if status == 200 else reply["detail"])
        self.assertEqual(server.request("/api/v1/nodes", labelSelector="a=b," * 5000)[0], 400)
        endless = ["curl", "-s", "--noproxy", "*", "-X", "POST", "-T", "/dev/zero", f"127.0.0.1:{server.port}/graphql"]
        subprocess.run(endless, check=False, capture_output=True)
        self.assertIn('code="413",face="graphql"', server.text("/metrics"))
        self.assert_within_caps(server)

    def test_a_dump_that_unpacks_without_end_is_refused(self) -> None:
        blank = gzip.compress(b" " * (64 << 20))
        for name, packed, told in (
            ("blank", gzip.compress(b'{"items": [') + blank * 200, "times its size"),
            ("nested", gzip.compress(gzip.compress(b'{"items": [') + blank * 2000, 1), "times its size"),
            (
                "large",
                gzip.compress(b'{"items": [{"a": "' + bytes(range(97, 123)) * (2 << 20), 0),
                "larger than 32 MiB",
            ),
        ):
            (self.folder / name).write_bytes(packed)
            command = [str(binary()), "nodes", "--from", str(self.folder / name)]
            env = child_environment(self.plane.kubeconfig)
            with self.subTest(name), subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
                cap(process.pid)
                self.assertIn(told, process.communicate()[1])
                self.assertEqual(process.returncode, 2)
