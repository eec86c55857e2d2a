"""Makes calls with the official Python client, and prints what it saw as JSON. The one argument is the plan."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def follow(plan):
    async def answer(_context, _form):
        return ElicitResult(**plan["answer"])

    async with AsyncExitStack() as stack:
        server = plan["server"]
        if "url" in server:
            http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {server['token']}"}, timeout=None)
            transport = streamable_http_client(server["url"], http_client=await stack.enter_async_context(http))
        else:
            transport = StdioServerParameters(**server)
        client = await stack.enter_async_context(Client(transport, mode=plan["mode"], elicitation_callback=answer))

        listing = await client.list_tools()
        results = [await client.call_tool(call["name"], call["arguments"]) for call in plan["calls"]]
        return {
            "version": client.protocol_version,
            "tools": [tool.name for tool in listing.tools],
            "results": [result.model_dump(mode="json", by_alias=True) for result in results],
        }


print(json.dumps(asyncio.run(follow(json.loads(sys.argv[1])))))
