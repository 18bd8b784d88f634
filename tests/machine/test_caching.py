"""A fault in the cache of kernels costs a compilation, and no more."""

import errno
import os
import shutil

import pytest
from numba import config

from ensembles.machine.compiling import kernel

DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeros": lambda content: bytes(len(content)),
    "one byte": lambda content: content.replace(b"halve", b"halvf", 1),
}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))


def new_kernel():
    """As a new process would find it: with nothing in memory."""

    def halve(number):
        return number / 2

    return kernel(halve)


def compilations(number=3):
    halve = new_kernel()
    assert halve(number) == number / 2
    return halve.stats.cache_misses.total()


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_damaged_file_is_compiled_again_and_mended(tmp_path, files, damage):
    compilations()
    [file] = tmp_path.rglob(files)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [compilations(), compilations()] == [1, 0]


def test_code_for_other_types_is_never_run(tmp_path):
    compilations(3), compilations(0.5)
    shutil.copy(*sorted(tmp_path.rglob("*.nbc")))
    assert [compilations(0.5), compilations(0.5), compilations(3)] == [1, 0, 0]


def test_a_full_disk_does_not_stop_a_call(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", refuse)
    assert [compilations(), compilations()] == [1, 1]


def test_a_cache_folder_that_has_become_a_file_does_not_stop_a_call(tmp_path):
    halve = new_kernel()
    [folder] = tmp_path.iterdir()
    folder.rmdir()
    folder.touch()
    assert halve(3) == 1.5
