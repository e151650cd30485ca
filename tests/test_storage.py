import errno
import os
import threading

import pytest

from fairgan_keras import storage

posix = pytest.mark.skipif(os.name != "posix", reason="Needs modes, links and pipes.")


@posix
def test_a_private_file_behind_a_link_stays_private_and_linked(tmp_path):
    (real := tmp_path / "real.txt").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link.txt").symlink_to(real)
    storage.write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@posix
def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    heard = []
    reader = threading.Thread(target=lambda: heard.append(pipe.read_text()), daemon=True)
    reader.start()
    storage.write_text(pipe, "rows")
    reader.join(10)
    assert heard == ["rows"]
    assert pipe.is_fifo()


def test_a_full_disk_at_the_second_output_keeps_the_first(tmp_path):
    (first := tmp_path / "model").write_text("old")

    def write_both():
        with storage.together():
            storage.write_text(first, "new")
            with storage.replacing(tmp_path / "report"):
                raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="report"):
        write_both()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "old")]


def test_outputs_are_taken_back_if_the_last_cannot_take_its_place(tmp_path):
    (tmp_path / "a").write_text("old")

    def write_all():
        with storage.together():
            for name in "abc":
                storage.write_text(tmp_path / name, "new")

    (tmp_path / "c").mkdir()
    with pytest.raises(OSError, match="c"):
        write_all()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c"]
    assert (tmp_path / "a").read_text() == "old"
    (tmp_path / "c").rmdir()
    write_all()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"] * 3
