"""The manual stays true."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
generate = runpy.run_path(str(ROOT / "docs" / "generate.py"))


@pytest.mark.parametrize(("page", "files"), [("tutorial.md", "labels.csv report.html"), ("rest.md", "labels.jsonl")])
def test_the_commands_of_a_page_run(stack, example, tmp_path, page, files):
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M))
    env = {"STERLING_URL": stack.url, "STERLING_TOKEN": stack.token, "EXAMPLE": str(example)}
    env["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, env=os.environ | env, check=True)
    for file in files.split():
        assert "offensive" in (tmp_path / file).read_text()


@pytest.mark.parametrize("page", generate["PAGES"])
def test_a_generated_page_is_current(page):
    assert (ROOT / "docs" / page).read_text() == generate["PAGES"][page](), "run: python docs/generate.py"


def test_every_command_has_an_example_and_json_output():
    for path, command in generate["commands"]():
        assert path in (command.epilog or "")
        assert any("--json" in option.opts for option in command.params), path


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = list((ROOT / "docs").glob("*.md"))
    for page in (*ROOT.glob("*.md"), *pages):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert [page.name for page in pages if f"docs/{page.name}" not in (ROOT / "README.md").read_text()] == []


def test_the_shell_completes_commands():
    env = {"_STERLING_COMPLETE": "bash_complete", "COMP_WORDS": "sterling campaign fin", "COMP_CWORD": "2"}
    assert subprocess.check_output([BIN / "sterling"], env=os.environ | env, text=True) == "plain,finish\n"


def test_the_client_and_the_command_load_no_heavy_library():
    code = "import sys, sterling_cli.main; print(*{'numpy', 'flask', 'sqlalchemy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
