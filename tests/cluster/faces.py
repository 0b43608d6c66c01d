"""Reads the same facts from a page, from REST and from GraphQL."""

import html
import json
import re
from collections.abc import Callable

from .case import NAMESPACE, NODES
from .stowage import Placements, Server, placements


def plain(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def banners(server: Server, path: str) -> dict[str, str]:
    """Label -> text. The banner that only a script reveals is left out."""
    found = re.findall(r'<div class="banner[^>]*>\s*<strong>(.*?)</strong>(.*?)</div>', server.text(path), re.DOTALL)
    return {plain(label): plain(text) for label, text in found}


def pods_on_page(server: Server, at: str | None = None) -> Placements:
    page = server.text("/pods", namespace=NAMESPACE, **({"at": at} if at else {}))
    pods: Placements = {}
    for row in re.findall(r"<tr\b.*?</tr>", page, re.DOTALL):
        if link := re.search(rf'href="/pods/{NAMESPACE}/([^"?/]+)', row):
            pods[link[1]] = next((node for node in NODES if node in plain(row).split()), None)
    return pods


def pods_in_rest(server: Server, at: str | None = None) -> Placements:
    return server.pods(namespace=NAMESPACE, **({"at": at} if at else {}))


def pods_in_graphql(server: Server, at: str | None = None) -> Placements:
    arguments = f'filter: {{namespace: "{NAMESPACE}"}}, at: {json.dumps(at)}'
    data = server.graphql(f"{{ pods({arguments}) {{ items {{ name node }} }} }}")
    return placements(data["pods"]["items"])


FACES: dict[str, Callable[[Server, str | None], Placements]] = {
    "page": pods_on_page,
    "REST": pods_in_rest,
    "GraphQL": pods_in_graphql,
}


def pods_by_face(server: Server, at: str | None = None) -> dict[str, Placements]:
    return {face: read(server, at) for face, read in FACES.items()}


def on_every_face(pods: Placements) -> dict[str, Placements]:
    return dict.fromkeys(FACES, pods)
