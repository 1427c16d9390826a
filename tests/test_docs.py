"""The manual's examples. `python` and `sh` blocks are run; `console` blocks are only parsed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from eigenliquid.scripts.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [block for block in FENCE.findall(page.read_text()) if block[0] in languages]


def prose(page):
    return FENCE.sub("", page.read_text())


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def run_in_shell(block):
    """Our own plain commands run in this process, which has already paid for the imports."""
    if re.search(r"[|<>&$;*]", block) or any(w[0] != "eigenliquid" for w in commands(block)):
        path = f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
        subprocess.run(["sh", "-ec", path + block], check=True)
        return
    for words in commands(block):
        done = CliRunner().invoke(main, words[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "sh")], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, block in blocks(page, "python", "sh"):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        else:
            run_in_shell(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_need_a_board_or_a_file_parse(page, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: value)
    for _, block in blocks(page, "console"):
        typed = re.findall(r"^\$ (.*)", block.replace("\\\n", " "), re.MULTILINE)
        for words in commands("\n".join(re.split(r" [|>&]", line)[0] for line in typed)):
            words = ["eigenliquid", "run", *words[1:]] if words[0] == "scripts/run" else words
            if words[0] == "eigenliquid":
                name, *arguments = (word for word in words[1:] if word != "-q")
                main.get_command(None, name).make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    folders = "benchmarks|boards|cosim|hw|model|scripts|tests"
    for path in re.findall(rf"(?<![\w/])(?:{folders})/[\w/]+\.py", page.read_text()):
        assert (ROOT / path).exists(), path
