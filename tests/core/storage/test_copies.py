"""A copy that is made from an older one is exact, and changes no file that anyone else can see."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.files import replacing
from evalhouse.core.storage import copies


def publish(folder, content):
    source, published, spare = folder / "source", folder / "published", folder / "former" / "spare"
    source.write_bytes(content)
    with mock.patch.object(copies, "LEAST_BYTES", 1), replacing(published, mode=0o444) as draft:
        copies.keep_as_spare(published, spare, draft, copies.copy_using(spare, source, draft))
    assert published.read_bytes() == content
    return published


@given(st.lists(st.text("ab", max_size=12).map(str.encode), max_size=6))
def test_any_series_of_contents_is_published_exactly(contents):
    with TemporaryDirectory() as folder, mock.patch.object(copies, "_CHUNK_BYTES", 3):
        for content in contents:
            publish(Path(folder), content)
        assert len(list(Path(folder).glob("former/*"))) <= 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is in use")
def test_only_what_has_changed_is_written(tmp_path):
    content = bytes(8 << 20)
    publish(tmp_path, content)
    publish(tmp_path, content)
    (tmp_path / "source").write_bytes(b"new" + content[3:])
    before = psutil.Process().io_counters()
    copies.copy_using(tmp_path / "former" / "spare", tmp_path / "source", tmp_path / "next")
    after = psutil.Process().io_counters()
    assert after.write_chars - before.write_chars < len(content) / 10
    assert after.read_chars - before.read_chars < len(content) * 1.1
    assert (tmp_path / "next").read_bytes() == b"new" + content[3:]


def test_a_reader_keeps_what_it_opened(tmp_path):
    with publish(tmp_path, b"first").open("rb") as reader:
        for content in (b"second", b"third", b"fourth"):
            publish(tmp_path, content)
        assert reader.read() == b"first"


def test_a_backup_made_of_links_keeps_its_content(tmp_path):
    (backup := tmp_path / "backup").hardlink_to(publish(tmp_path, b"first"))
    publish(tmp_path, b"second")
    publish(tmp_path, b"third")
    assert backup.read_bytes() == b"first"


def test_what_someone_wrote_to_a_published_file_does_not_come_back(tmp_path):
    (published := publish(tmp_path, b"first")).chmod(0o644)
    time.sleep(0.05)  # a file's time moves in ticks
    published.write_bytes(b"other")
    publish(tmp_path, b"first")
    assert publish(tmp_path, b"first").read_bytes() == b"first"


def test_a_file_that_was_moved_away_and_linked_to_keeps_its_content(tmp_path):
    moved = (published := publish(tmp_path, b"first")).rename(tmp_path / "moved")
    published.symlink_to(moved)
    publish(tmp_path, b"second")
    publish(tmp_path, b"third")
    assert moved.read_bytes() == b"first"
