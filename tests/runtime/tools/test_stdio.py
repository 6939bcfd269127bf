"""Servers that flowc starts itself."""

import asyncio
import os
import signal
import sys
import time

import pytest

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.tools.result import ToolResult

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(sys.platform == "win32", reason="POSIX")]

# By hand, since an SDK takes a second to start and cannot be made to misbehave.
SERVER = r"""
import json, os, signal, subprocess, sys, time

print("a stray line", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    method, tool = message["method"], message.get("params", {}).get("name")
    if "id" not in message or tool == "ignore":
        continue
    reply = {"error": {"code": -32601, "message": "unknown"}}
    if method == "initialize":
        info = {"name": "s", "version": "1"}
        reply = {"result": dict(protocolVersion="2025-06-18", capabilities={}, serverInfo=info)}
    elif method == "tools/call":
        with open("calls", "a") as calls:
            print(tool, file=calls)
        about = {"pid": os.getpid(), "env": dict(os.environ), "arguments": sys.argv[1:]}
        if tool == "crash":
            sys.exit(f"no luck with {os.environ.get('KEY')}")
        if tool == "hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(600)
        if tool == "spawn":
            about["pid"] = subprocess.Popen(["sleep", "600"]).pid
        while tool in ("one line", "many lines"):
            sys.stdout.write(("x" if tool == "one line" else "\n") * 65536)
        if tool == "chatter":
            sys.stderr.write("x" * (1 << 20))
        reply = {"result": {"content": [], "structuredContent": about}}
    elif "fragile" in sys.argv:
        sys.exit(1)
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


@pytest.fixture
def start(connect, tmp_path, monkeypatch):
    (tmp_path / "server.py").write_text(SERVER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEY", "s3cret-value")
    return lambda *arguments, **more: connect(
        "", command=["python", "-S", "server.py", *arguments], **more
    )


async def ask(client, tool="about", **options):
    return ToolResult(await client.call(tool, {}, **options)).data


def runs(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def kill_unseen(pid):
    """It holds the loop, which has not yet heard of the death when this returns."""
    os.kill(pid, signal.SIGKILL)
    while runs(pid):
        time.sleep(0.01)


async def ends(pid):
    async with asyncio.timeout(30):
        while runs(pid):
            await asyncio.sleep(0.01)


async def test_it_gets_only_the_named_variables(start, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not for it")
    monkeypatch.setenv("SITE", "a b; $(c)")
    about = await ask(start("--site=${SITE}", env=["KEY"]))
    assert about["arguments"] == ["--site=a b; $(c)"]
    basics = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}
    assert {k: v for k, v in about["env"].items() if k not in basics} == {"KEY": "s3cret-value"}


async def test_all_callers_share_one_process_which_ends_with_its_children(start):
    client = start()
    answers = await asyncio.gather(*(ask(client, "chatter") for _ in range(5)))
    [pid] = {about["pid"] for about in answers}
    child = (await ask(client, "spawn"))["pid"]
    await client.close()
    await ends(pid)
    await ends(child)


@pytest.mark.parametrize("noticed", [True, False])
async def test_one_that_died_between_calls_is_started_again(start, tmp_path, noticed):
    client = start()
    pid = (await ask(client))["pid"]
    kill_unseen(pid)
    if noticed:
        await asyncio.sleep(0.1)
    assert (await ask(client, "pay"))["pid"] != pid
    assert (tmp_path / "calls").read_text().split() == ["about", "pay"]


@pytest.mark.parametrize(("repeatable", "calls"), [(False, 1), (True, 2)])
async def test_a_crash_in_a_call_is_explained(start, tmp_path, repeatable, calls):
    client = start(env=["KEY"])
    with pytest.raises(CallError, match=r"status 1 \(no luck with \*\*\*\)") as raised:
        await ask(client, "crash", repeatable=repeatable)
    assert ("may have run" in str(raised.value)) is not repeatable
    assert (tmp_path / "calls").read_text().split() == ["crash"] * calls
    await ask(client)


async def test_one_slow_call_leaves_it_running_and_a_hung_one_is_replaced(start):
    client = start()
    pid = (await ask(client))["pid"]
    for tools, survives in (["ignore"], True), (["hang", "about"], False):
        for tool in tools:
            with pytest.raises(CallError, match="no answer within"):
                await ask(client, tool, timeout=0.2)
        assert ((await ask(client))["pid"] == pid) is survives
    await ends(pid)


@pytest.mark.parametrize("tool", ["one line", "many lines"])
async def test_endless_output_is_refused(start, tool):
    client = start()
    pid = (await ask(client))["pid"]
    with pytest.raises(CallError, match="larger than 16 MiB"):
        await ask(client, tool)
    assert (await ask(client))["pid"] != pid
    await ends(pid)


async def test_one_that_dies_of_an_unknown_method_is_not_sent_it_again(start):
    assert (await ask(start("fragile")))["arguments"] == ["fragile"]


async def test_one_that_cannot_start_says_why(connect, start):
    with pytest.raises(CallError, match=r"status 1 \(ModuleNotFoundError.*'absent'\)$"):
        await ask(connect("", command=["python", "-S", "-c", "import absent"]))
    with pytest.raises(ConfigError, match="started with `no-such-program`, which is not found"):
        connect("", command=["no-such-program"])
    with pytest.raises(ConfigError, match="NEVER_SET is not set"):
        start(env=["NEVER_SET"])


async def test_an_overriding_address_comes_before_the_command(mock, connect, monkeypatch):
    monkeypatch.setenv("FLOWC_MCP_BOOKINGS_URL", mock.url)
    await connect("", command=["no-such-program"], env=["NEVER_SET"]).call("book", {})
    assert len(mock.calls) == 1
