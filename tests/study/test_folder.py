import errno
import multiprocessing
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from endopy.study import folder as module
from endopy.study.folder import Folder

NAMES = ("a.csv", "b.csv", "c.csv")
EARLIER = {"a.csv": "old", "c.csv": "old", "notes.txt": "mine"}
LATER = {"a.csv": "new", "b.csv": "new", "notes.txt": "mine"}


def fill(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def content(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != ".endopy-lock"}


@pytest.fixture
def draft(tmp_path):
    return fill(tmp_path / "draft", {"a.csv": "new", "b.csv": "new"})


def stop_at(patch, step, stop):
    """Call `stop` in place of the file operation with number `step`."""
    steps = count()

    def guarded(operation):
        return lambda *args, **kwargs: stop() if next(steps) == step else operation(*args, **kwargs)

    for name in ("rename", "replace", "mkdir"):
        patch.setattr(Path, name, guarded(getattr(Path, name)))
    patch.setattr(shutil, "copyfileobj", guarded(shutil.copyfileobj))


def test_earlier_results_are_replaced_only_on_request_and_other_files_stay(tmp_path, draft):
    out = fill(tmp_path / "out", EARLIER)
    for attempt in (Folder(out, NAMES, False).check, lambda: Folder(out, NAMES, False).publish(draft)):
        with pytest.raises(FileExistsError, match="--overwrite"):
            attempt()
    assert content(out) == EARLIER
    Folder(out, NAMES, True).publish(draft)
    assert content(out) == LATER


def test_an_input_is_never_replaced(tmp_path):
    out = fill(tmp_path / "out", EARLIER)
    with pytest.raises(FileExistsError, match="replace the input"):
        Folder(out, NAMES, True).check([out / ".." / "out" / "c.csv"])


def test_a_folder_that_cannot_be_written_is_found_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError, match="not a folder"):
        Folder(tmp_path / "file" / "out", NAMES, False).check()

    def refuse(**options):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(module, "TemporaryFile", refuse)  # File modes do not stop the superuser.
    with pytest.raises(OSError, match=r"Cannot write to .*out: Permission denied"):
        Folder(tmp_path / "out", NAMES, False).check()


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("earlier", [EARLIER, None])
def test_a_failure_at_any_step_changes_nothing(tmp_path, draft, error, earlier):
    def fail():
        raise error

    out = fill(tmp_path / "out", earlier) if earlier else tmp_path / "out"
    for step in count():
        with pytest.MonkeyPatch.context() as patch:
            stop_at(patch, step, fail)
            try:
                Folder(out, NAMES, True).publish(draft)
                break
            except type(error):
                pass
        assert content(out) == earlier if earlier else list(tmp_path.iterdir()) == [draft]
    assert step > 5
    assert content(out)["b.csv"] == "new"


def _publish_and_die(out, draft, step):
    stop_at(pytest.MonkeyPatch(), step, lambda: os._exit(9))
    Folder(out, NAMES, True).publish(draft)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_never_mixes_results_and_the_next_run_restores_them(tmp_path, draft):
    out = fill(tmp_path / "out", EARLIER)
    for step in count():
        process = multiprocessing.get_context("fork").Process(
            target=_publish_and_die, args=(out, draft, step)
        )
        process.start()
        process.join()
        if process.exitcode != 9:
            break
        assert len({path.read_text() for path in out.glob("*.csv")}) <= 1
        Folder(out, NAMES, True).check()
        assert content(out) == EARLIER
    assert step > 10
    assert content(out) == LATER


@pytest.mark.parametrize("overwrite", [False, True])
def test_runs_at_once_leave_the_results_of_one(tmp_path, overwrite):
    drafts = [fill(tmp_path / f"draft{number}", dict.fromkeys(NAMES, str(number))) for number in range(6)]
    out = tmp_path / "out"
    with ThreadPoolExecutor(6) as pool:
        errors = [
            f.exception() for f in [pool.submit(Folder(out, NAMES, overwrite).publish, d) for d in drafts]
        ]
    assert errors.count(None) == (6 if overwrite else 1)
    assert all(isinstance(error, FileExistsError) for error in errors if error)
    assert content(out) == content(
        drafts[errors.index(None) if not overwrite else int(content(out)["a.csv"])]
    )
