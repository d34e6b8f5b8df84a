import gzip
import os
from pathlib import Path

import pytest

from exactprob.support import files
from exactprob.support.errors import InputError, LimitError
from exactprob.support.files import read_text, write_atomically


@pytest.mark.parametrize("data", [b"a\nb\n", b"a\r\nb\r\n", b"a\rb\r", b"\xef\xbb\xbfa\r\nb\n"])
@pytest.mark.parametrize("name", ["plain.txt", "packed.txt.GZ"])
def test_files_read_alike_however_they_were_saved(tmp_path, data, name):
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("GZ") else data)
    assert read_text(tmp_path / name) == "a\nb\n"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("latin.txt", "one\r\ncafé".encode("latin-1"), "latin.txt:2:4: this is not UTF-8"),
        ("wide.txt", "one".encode("utf-16"), "wide.txt:1:1: this is not UTF-8"),
        ("cut.gz", gzip.compress(b"text" * 99)[:-12], "cut.gz: cannot read"),
        ("false.gz", b"text", "false.gz: cannot read"),
    ],
    ids=["latin-1", "utf-16", "truncated", "not gzip"],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name)


@pytest.mark.parametrize("name", ["missing", "", "a\0b"])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(InputError, match="cannot read the file"):
        read_text(tmp_path / name)


def test_the_size_limit_holds_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b" " * 1001))
    with pytest.raises(LimitError, match="over the limit"):
        read_text(tmp_path / "bomb.gz")


def test_replacing_keeps_the_permissions_and_the_link(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to(target)
    write_atomically(link, "né")
    assert link.is_symlink() and target.read_bytes() == "né".encode() and target.stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(*arguments):
        raise OSError(28, "No space left on device")

    (target := tmp_path / "target").write_text("old")
    monkeypatch.setattr(Path, "replace", fill_the_disk)
    with pytest.raises(InputError, match="cannot write the file: No space left"):
        write_atomically(target, "new")
    assert target.read_text() == "old" and os.listdir(tmp_path) == ["target"]


@pytest.mark.parametrize("name", ["no/folder.txt", "", "/"])
def test_a_path_that_cannot_be_written(tmp_path, name):
    with pytest.raises(InputError, match="cannot write the file"):
        write_atomically(tmp_path / name, "text")


def test_a_read_only_file_is_not_replaced(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o444)
    with pytest.raises(InputError, match="it is read-only"):
        write_atomically(target, "new")
    assert target.read_text() == "old"
