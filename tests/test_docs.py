"""The manual's examples run, and its links and options are real."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from statistician.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = app.commands


def examples_in(page):
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        lines = [shlex.split(line, comments=True)[1:] for line in code.splitlines() if line.startswith("statistician ")]
        yield from [code] if language == "python" else lines


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples_in(page))], ids=lambda page: page.name)
def test_the_examples_run(page, run):
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, name)
    for example in examples_in(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), {})
        else:
            status, _, errors = run(*example)
            assert status == 0, errors


@pytest.mark.parametrize("page", [*PAGES, ROOT / "reports" / "gallery" / "README.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        assert (target := page.parent / path if path else page).exists()
        if anchor:
            assert anchor in [
                own.lower().replace(" ", "-") for own in re.findall(r"^#+ (.*)", target.read_text(), re.M)
            ]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_on_a_real_file_and_every_option_is_in_the_manual(name, run):
    _, command, path, *_ = " ".join(run(name, "--help")[1].partition("Example:")[2].split()).split()
    assert command == name and (ROOT / path).exists()
    manual = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in (name, "input-files"))
    flags = [flag for param in COMMANDS[name].params for flag in param.opts if flag[0] == "-" and flag != "--output"]
    assert [flag for flag in flags if not re.search(f"`[^`]*--?(no-)?{flag.lstrip('-')}\\b", manual)] == []


def test_an_option_means_the_same_in_every_command():
    meanings = {}
    for command in COMMANDS.values():
        for param in command.params:
            meanings.setdefault(param.opts[0], set()).add((param.help, param.metavar, param.default))
    assert [flag for flag, own in meanings.items() if len(own) > 1 and flag[0] == "-"] == []
