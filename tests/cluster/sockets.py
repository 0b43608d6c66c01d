"""Subscribes with gql, a stock GraphQL client."""

import asyncio
from contextlib import aclosing

from gql import Client, gql
from gql.transport.websockets import WebsocketsTransport

from scripts.agreement.objects import Json

from .stowage import Server


def subscribe(server: Server, query: str, count: int, protocol: str = "graphql-transport-ws") -> list[Json]:
    """The first events. The client checks the query against the schema, which it reads over the same socket."""

    async def listen() -> list[Json]:
        url = f"ws://127.0.0.1:{server.port}/graphql"
        link = WebsocketsTransport(url, headers=server.headers, subprotocols=[protocol], connect_args={"proxy": None})
        client = Client(transport=link, fetch_schema_from_transport=True)
        async with client as session, aclosing(session.subscribe(gql(query))) as events:
            return [(await anext(events))["clusterChanged"] for _ in range(count)]

    return asyncio.run(asyncio.wait_for(listen(), 60))
