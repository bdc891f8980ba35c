"""The process that is the embedded Prefect server. `pilah.flows.server` starts it.

It serves the listening socket that it inherits, prints a line when it is ready, and stops when its
standard input closes. So it cannot outlive its parent, however that ends.
"""

import asyncio
import socket
import sys

import uvicorn
from prefect.server.api.collections import KNOWN_VIEWS
from prefect.server.api.server import create_app
from prefect.server.utilities.messaging.memory import Topic

_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 30
# The UI carries an analytics library. This has the browser keep it from calling anyone.
_HEADERS = [("Content-Security-Policy", "connect-src 'self'; frame-ancestors 'none'")]


async def serve(listener: socket.socket, full: bool) -> None:
    # Without addresses, Prefect uses its own copies of these lists instead of downloading them.
    KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))
    app = create_app(ephemeral=not full, final=True)
    server = uvicorn.Server(
        uvicorn.Config(app, log_level="warning", headers=_HEADERS, timeout_graceful_shutdown=3)
    )
    serving = asyncio.create_task(server.serve([listener]))
    while not (server.started or serving.done()):
        await asyncio.sleep(_POLL_SECONDS)
    if server.started:
        print("ready", flush=True)
        await asyncio.to_thread(sys.stdin.read)
        await _drained()
    server.should_exit = True
    await serving


async def _drained() -> None:
    """Task runs reach the database through queues in memory, which Prefect drops when it stops."""
    queues = [reader._queue for reader in Topic.by_name("events")._subscriptions]
    quiet = 0
    for _ in range(int(_DRAIN_SECONDS / _POLL_SECONDS)):
        await asyncio.sleep(_POLL_SECONDS)
        quiet = quiet + 1 if all(queue.empty() for queue in queues) else 0
        if quiet == 5:
            return


if __name__ == "__main__":
    asyncio.run(serve(socket.socket(fileno=int(sys.argv[1])), full=sys.argv[2] == "full"))
