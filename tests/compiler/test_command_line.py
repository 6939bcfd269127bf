"""What holds for every command: its help, wrong usage, and unusual surroundings."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

from flowc import starter
from flowc.cli import COMMANDS, build_parser, main
from tests.support.projects import write_project

FLOWC = [sys.executable, "-m", "flowc"]
# These wait for a person or need a server or a store, and have tests of their own.
ONLY_PARSED = ("lock", "chat", "serve", "inspect", "lsp")


def wrong_usage(capsys, *argv):
    with pytest.raises(SystemExit, match="2"):
        main([*argv])
    return capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_ends_in_an_example_that_works_in_the_starter(command, tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    example = capsys.readouterr().out.partition("example:")[2]
    argv = shlex.split(example.partition("flowc")[2].rstrip(')"\n'))
    assert argv[0] == command
    build_parser(command).parse_args(argv)
    if command not in (*ONLY_PARSED, "journal"):
        starter.write(tmp_path)
        monkeypatch.chdir(tmp_path)
        assert main(argv) == 0


@pytest.mark.parametrize(
    "command", ["check", "compile -o a", "bundle -o a", "test", "graph", *ONLY_PARSED]
)
def test_a_missing_folder_is_wrong_usage(command, tmp_path, capsys):
    assert "does not exist" in wrong_usage(capsys, *command.split(), str(tmp_path / "nowhere"))


def test_an_unknown_or_shortened_option_gets_the_usage_of_its_command(capsys):
    for argv in (["check", "--stric"], ["--strict", "check"]):
        assert "flowc check: error: unrecognized arguments: --stric" in wrong_usage(capsys, *argv)
    assert "COMMAND" in wrong_usage(capsys)


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*FLOWC, "explain"], stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*FLOWC, "explain"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (1, b"error: No space left on device\n")


def test_a_graph_is_utf8_in_any_locale(tmp_path):
    flows = "flows: {größe: {description: d, steps: [action: action_listen]}}"
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [*FLOWC, "graph", write_project(tmp_path, flows)]
    done = subprocess.run(command, env=os.environ | ascii_only, capture_output=True, check=True)
    assert '["größe"]' in done.stdout.decode()


def test_ctrl_c_ends_the_language_server_while_its_input_is_open():
    request = b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*FLOWC, "lsp"], bufsize=0, **streams) as server:
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(request), request))
        assert server.stdout.readline().startswith(b"Content-Length")
        server.send_signal(signal.SIGINT)
        assert (server.wait(60), server.stderr.read()) == (-signal.SIGINT, b"")
