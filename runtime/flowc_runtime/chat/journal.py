"""The `journal` command, of `flowc` and of a compiled package alike."""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from flowc_runtime.errors import FlowcError, StoreError
from flowc_runtime.spec import environment, patterns

if TYPE_CHECKING:  # imported late, so that `--help` stays instant
    from flowc_runtime.host.assistant import Assistant
    from flowc_runtime.host.journal import Entry

_LONGEST_ANSWER = 2000  # characters, as text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the conversation's id")
    parser.add_argument(
        "--store",
        metavar="URL",
        default=environment.address("store"),
        help="the one that `serve` uses: sqlite:///PATH or postgresql://..."
        " (default: $FLOWC_STORE_URL)",
    )
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="json is one object a line and a turn (default: text)",
    )


def run(assistant: "Assistant[Any]", args: argparse.Namespace) -> int:
    from flowc_runtime.host.store_urls import sqlite_url, url_of

    try:
        own = assistant.program.endpoints.store
        url = args.store or (url_of(own) if own else sqlite_url(f"{assistant.package}.db"))
        show(load(url, args.id), args.format)
    except FlowcError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def load(url: str, conversation_id: str) -> "list[Entry]":
    """A conversation's whole journal. Raises `FlowcError`, also if there is none."""
    import asyncio

    from flowc_runtime.host import journal
    from flowc_runtime.host.store_urls import open_url
    from flowc_runtime.stores.journaling import JournalStore

    async def read() -> "list[Entry]":
        store = cast(JournalStore, await open_url(url, read_only=True))
        try:
            if entries := await journal.read(store, conversation_id):
                return entries
            if await store.read(conversation_id) is None:
                raise StoreError(f"the store has no conversation {conversation_id!r}")
            raise StoreError(f"the conversation {conversation_id!r} was held with no journal")
        finally:
            await store.close()

    return asyncio.run(read())


def show(entries: "list[Entry]", format: str) -> None:
    for line in map(json.dumps, entries) if format == "json" else _lines(entries):
        print(line)


def _lines(entries: "list[Entry]") -> Iterator[str]:
    from flowc_runtime.chat.transcript import literal, printable, transcript

    for number, entry in enumerate(entries):
        notes = [
            f"turn {entry['turn']}",
            entry["time"],
            f"build {entry['build']}",
            entry.get("channel"),
            entry.get("expired") and "the session had expired",
            entry.get("cut_off") and f"after a crash ({entry['cut_off']})",
            entry.get("truncated") and "shortened",
        ]
        yield "\n" * bool(number) + printable(", ".join(filter(None, notes)))
        for event in entry["events"]:
            if not _is_routine(event):
                yield from transcript([event], details=True)
            if (answer := _answer(event)) or "error" in event:
                text = f"failed: {event['error']}" if "error" in event else literal(answer)
                more = "…" * (len(text) > _LONGEST_ANSWER)
                yield printable(f"        → {text[:_LONGEST_ANSWER]}{more}")


def _is_routine(event: dict[str, Any]) -> bool:
    is_response = event["event"] == "action" and event["name"].startswith("utter_")
    return is_response or event.get("flow_id") == patterns.COLLECT_INFORMATION


def _answer(event: dict[str, Any]) -> object:
    result = event.get("result") or {}
    if event["event"] != "tool":
        return {key: value for key, value in result.items() if value}
    match result.get("structuredContent") or result.get("content"):
        case [{"type": "text", "text": text}]:
            return text
        case data:
            return data
