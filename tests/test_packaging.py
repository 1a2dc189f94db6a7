"""What an install asks for, and what is said of what it left out."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from statistician import InputError, errors

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("system", "machine", "release", "python", "has_wheel"),
    [
        ("linux", "x86_64", "6.1.0-25-amd64", "3.11.5", True),
        ("linux", "aarch64", "5.15.0-1057-aws", "3.14.2", True),
        ("linux", "x86_64", "6.1.0-25-amd64", "3.11.2", False),
        ("linux", "x86_64", "6.1.0-25-amd64", "3.15.0", False),
        ("linux", "ppc64le", "6.1.25.el9", "3.12.0", False),
        ("win32", "AMD64", "2022Server", "3.13.1", True),
        ("win32", "ARM64", "11", "3.13.1", False),
        ("darwin", "arm64", "23.6.0", "3.12.0", False),
        ("darwin", "arm64", "24.5.0", "3.12.0", False),
        ("darwin", "arm64", "25.1.0", "3.12.0", True),
        ("darwin", "x86_64", "25.1.0", "3.12.0", False),
    ],
)
def test_gpy_comes_by_default_only_where_it_has_a_wheel(system, machine, release, python, has_wheel):
    place = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    place |= {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    markers = [own.marker for own in map(Requirement, PROJECT["dependencies"]) if own.name == "gpy"]
    assert any(marker.evaluate(place) for marker in markers) == has_wheel


def test_without_gpy_the_bridge_names_an_extra_that_brings_it(airline, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'statistician\[gpy\]'"):
        airline.to_gpy()
    assert [Requirement(line).name for line in PROJECT["optional-dependencies"]["gpy"]] == ["gpy"]
