"""Has a child process read a live Cassandra or Cosmos DB, since their clients need gevent's patching."""

from collections.abc import Callable, Mapping
from typing import Any

from harness.errors import BadInput
from harness.importers.catalog import Omissions
from harness.run.conversation import Conversation


def ask_reader(
    family: str, url: str, hearers: Mapping[str, Callable[[Any], None]], omissions: Omissions
) -> None:
    """Each message of the child goes to the hearer of its name."""

    def on_event(event: dict[str, Any]) -> None:
        for name in event.keys() & hearers.keys():
            hearers[name](event[name])
        if "omitted" in event:
            omissions.add(*event["omitted"])

    reader = ["gevent.monkey", "--module", f"harness.importers.{family}.reader"]
    try:
        Conversation(reader).hold({"url": url}, on_event)
    except BadInput as error:  # It is worded for a run, whose URL is an option.
        raise BadInput(str(error).replace("--target: ", "The source's URL: ")) from None
