"""Runs the simulator. It prints one line: its URL once it is ready, or why it cannot start."""

import argparse
import asyncio
import base64
import gc
import os
import sys
import threading
from contextlib import suppress

from aiohttp import web
from pydantic import ValidationError

from harness.backends.cosmos.request_units import ChargeFormula
from harness.backends.cosmos.settings import parse
from harness.errors import BadInput
from harness.local.cosmos.account import LEVELS, Account
from harness.local.cosmos.server import Server


def main() -> int:
    parser = argparse.ArgumentParser("python -m harness.local.cosmos", description="A Cosmos DB simulator.")
    parser.add_argument("--port", type=int, default=8081, help="on 127.0.0.1; 0 picks a free one")
    parser.add_argument("--partitions", type=int, default=1, help="physical partitions of each container")
    parser.add_argument("--ru-limit", type=float, help="the RU/s of a container that is created with none")
    parser.add_argument("--ignore-offers", action="store_true", help="treat every container as one with none")
    parser.add_argument("--consistency", choices=LEVELS, default="Session", help="the account's default")
    parser.add_argument("--charges", default="{}", help="constants of the formula to change, as JSON")
    parser.add_argument("--child", action="store_true", help="exit when standard input closes")
    options = parser.parse_args()
    if options.partitions < 1 or (options.ru_limit is not None and not options.ru_limit > 0):
        print("--partitions and --ru-limit must be above zero.")
        return 2
    try:
        key = base64.b64decode(parse(f"http://127.0.0.1:{options.port or 80}").key or "")
    except BadInput as fault:
        print(fault)
        return 2
    try:
        formula = ChargeFormula.model_validate_json(options.charges)
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(["--charges", *map(str, problem["loc"])])
        print(f"""{place}: {problem["msg"]}. Write it like '{{"visit": 2.8}}'.""")
        return 2
    if options.child:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    # A full collection walks every stored item, and its pause would show up as some layout's latency.
    gc.set_threshold(10_000, 10, 1_000_000)
    account = Account(options.partitions, options.ru_limit, options.consistency, not options.ignore_offers)
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(Server(account, key, formula), options.port))
    except (OSError, OverflowError) as error:
        print(f"Cannot listen on port {options.port} ({error}). Choose another port.")
        return 3
    return 0


async def _serve(server: Server, port: int) -> None:
    handler = web.Server(server.handle, access_log=None, handler_cancellation=True, max_field_size=32_768)
    listener = await asyncio.get_running_loop().create_server(handler, "127.0.0.1", port, backlog=2048)
    print(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", flush=True)
    await asyncio.Event().wait()


def _exit_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(0)


if __name__ == "__main__":
    sys.exit(main())
