import errno
import hashlib
import json
from pathlib import Path

import pytest

from statistician.errors import InputError
from statistician.report import folder as folder_module
from statistician.report.folder import MANIFEST, check_folder, write_folder

OLD = {"result.json": b"old", "report.pdf": b"old pdf", "report.tex": b"tex", "figures/fonts/a.ttf": b"font"}
NEW = {"result.json": b"new", "report.pdf": b"new pdf", "report.html": b"html"}


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def fail_on_call(monkeypatch, method, number, error):
    original, calls = getattr(Path, method), []

    def failing(*args):
        calls.append(args)
        if len(calls) == number:
            raise error
        return original(*args)

    monkeypatch.setattr(Path, method, failing)
    return calls


@pytest.fixture
def out(tmp_path):
    write_folder(tmp_path / "reports" / "sales", OLD)
    return tmp_path / "reports" / "sales"


def test_rerun_replaces_ours_removes_stale_and_keeps_theirs(out):
    (out / "notes.txt").write_bytes(b"mine")
    write_folder(out, NEW)
    assert contents(out) == NEW | {"notes.txt": b"mine"}
    assert {path.name for path in out.iterdir()} == {*NEW, "notes.txt", MANIFEST}


def test_edited_stale_file_is_kept(out):
    (out / "report.tex").write_bytes(b"edited")
    write_folder(out, NEW)
    assert contents(out) == NEW | {"report.tex": b"edited"}


@pytest.mark.parametrize("name", ["report.html", "report.pdf"], ids=["foreign", "edited"])
@pytest.mark.parametrize("action", [check_folder, write_folder])
def test_users_file_is_never_overwritten(out, name, action):
    (out / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=f"{name}.*-o"):
        action(out, NEW)
    assert contents(out) == OLD | {name: b"mine"}


def test_check_creates_nothing(tmp_path):
    check_folder(tmp_path / "a" / "b", NEW)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("inside", ["", "sales"])
def test_folder_that_is_a_file(tmp_path, inside):
    (tmp_path / "reports").touch()
    with pytest.raises(InputError, match="reports is not a folder"):
        write_folder(tmp_path / "reports" / inside, NEW)


@pytest.mark.parametrize(("method", "number"), [("write_bytes", 2), *(("replace", n) for n in range(1, 5))])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_failure_leaves_the_earlier_report(out, monkeypatch, method, number, error):
    fail_on_call(monkeypatch, method, number, error)
    with pytest.raises(InputError if isinstance(error, OSError) else KeyboardInterrupt):
        write_folder(out, NEW)
    assert contents(out) == OLD
    write_folder(out, NEW)
    assert contents(out) == NEW


def test_result_is_written_last(out, monkeypatch):
    calls = fail_on_call(monkeypatch, "replace", 0, None)
    write_folder(out, NEW)
    assert [target.name for _, target in calls if target.name != MANIFEST][-1] == "result.json"


def test_next_run_finishes_after_a_kill(out, monkeypatch):
    def killed_midway(folder, staging, *_):
        (staging / "during").replace(folder / MANIFEST)
        (staging / "new" / "report.pdf").replace(folder / "report.pdf")

    with monkeypatch.context() as patch:
        patch.setattr(folder_module, "_swap_in", killed_midway)
        write_folder(out, NEW)
    write_folder(out, NEW)
    assert contents(out) == NEW


def test_manifest_cannot_reach_outside(out, tmp_path):
    outside = tmp_path / "kept.txt"
    outside.write_bytes(b"kept")
    (out / "link").symlink_to(tmp_path)
    names = ["../../kept.txt", str(outside), "link/kept.txt", "", "a\0b"]
    (out / MANIFEST).write_text(json.dumps({name: [hashlib.sha256(b"kept").hexdigest()] for name in names}))
    write_folder(out, {"forecast.csv": b""})
    assert outside.read_bytes() == b"kept"


@pytest.mark.parametrize("damage", [b"\xff", b"[1]", b'{"report.pdf": 1}'])
def test_damaged_manifest_claims_nothing(out, damage):
    (out / MANIFEST).write_bytes(damage)
    with pytest.raises(InputError, match="did not write"):
        write_folder(out, NEW)


@pytest.mark.parametrize(("link", "target"), [("figures", "."), ("report.pdf", "absent")])
def test_links_are_not_followed(tmp_path, link, target):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out" / link).symlink_to(tmp_path / "elsewhere" / target)
    with pytest.raises(InputError, match=link):
        write_folder(tmp_path / "out", OLD)
    assert not list((tmp_path / "elsewhere").iterdir())
