"""The set-up in docs/editor.md, in a real Neovim."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flowc import starter
from tests.support.shared import ROOT

SESSION = """
local function await(test) assert(vim.wait(60000, test, 20), "timed out") end
local function count() return #vim.diagnostic.get(0) end
local seen = {}

vim.cmd.edit("data/orders.yml")
await(function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
vim.cmd([[%s/slots.delivery_day is null/'"🚲" = slots.delivery_dya'/]])
await(function() return count() > 0 end)
seen.diagnostic = vim.diagnostic.get(0)[1].message

vim.fn.search("delivery_dya")
vim.lsp.buf.code_action({ apply = true })
await(function() return count() == 0 end)
seen.mended = vim.trim(vim.fn.getline("."))

vim.cmd([[execute "normal \\<C-]>"]])
seen.definition = vim.fn.expand("%:.") .. " " .. vim.trim(vim.fn.getline("."))
io.write(vim.json.encode(seen))
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is not installed")
def test_neovim_shows_a_mistake_mends_it_and_jumps_to_the_definition(tmp_path):
    page = (ROOT / "docs/editor.md").read_text("utf-8")
    [set_up] = re.findall(r"```lua\n(.*?)```", page, re.DOTALL)
    (tmp_path / "init.lua").write_text(set_up, "utf-8")
    (tmp_path / "session.lua").write_text(SESSION, "utf-8")
    starter.write(tmp_path / "bot")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["nvim", "--headless", "-u", "../init.lua", "-l", "../session.lua"],
        cwd=tmp_path / "bot",
        env=os.environ | {"PATH": path, "HOME": str(tmp_path)},
        capture_output=True,
        timeout=180,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "diagnostic": "no slot is named `delivery_dya`\ndid you mean `delivery_day`?",
        "mended": """- if: '"🚲" = slots.delivery_day'""",
        "definition": "domain/orders.yml delivery_day:",
    }
