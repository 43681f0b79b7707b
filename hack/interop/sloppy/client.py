"""Prints, as JSON, the servers of a config that the Python SDK can use: client.py CONFIG"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from mcp import Client

TIMEOUT_SECONDS = 10
CONCURRENT_SERVERS = 8


async def works(url: str, mode: str) -> bool:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), Client(url, mode=mode) as client:
            listed = await client.list_tools()
            result = await client.call_tool(listed.tools[0].name, {})
            return result.content[0].text == "fine"
    except Exception:
        return False


async def main() -> None:
    servers = json.loads(Path(sys.argv[1]).read_text())["mcp"]["servers"]
    slots = asyncio.Semaphore(CONCURRENT_SERVERS)

    async def works_in_any_mode(url: str) -> bool:
        async with slots:
            return await works(url, "legacy") or await works(url, "auto")

    outcomes = await asyncio.gather(*(works_in_any_mode(entry["url"]) for entry in servers.values()))
    print(json.dumps([name for name, worked in zip(servers, outcomes) if worked]))


logging.disable()
asyncio.run(main())
