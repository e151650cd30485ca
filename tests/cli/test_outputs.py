import errno
import os
import threading
import time

from fairgan_keras.cli import main, outputs, predicting


def test_no_file_is_overwritten_or_left_half_written(run, fitted, tmp_path, monkeypatch, capsys):
    (out := tmp_path / "out.csv").write_text("earlier")
    assert run("predict {} {} --out {}", *fitted[::-1], out) == 1
    assert run("predict {} {} --overwrite --out {}", *fitted[::-1], fitted[0]) == 1

    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full_disk)
    assert run("predict {} {} --overwrite --out {}", *fitted[::-1], out) == 1
    assert "No space left" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_second_writer_is_refused_while_the_first_works(
    run, fitted, tmp_path, monkeypatch, capsys
):
    command = "predict {} {} --out {}", fitted[1], fitted[0], tmp_path / "out.csv"
    second = []
    monkeypatch.setattr(predicting, "write_answers", lambda *_: second.append(run(*command)))
    assert run(*command) == 0
    assert second == [1]
    assert "Another process is writing" in capsys.readouterr().err
    monkeypatch.undo()
    assert run(*command) == 0


def test_a_writer_that_is_just_ending_is_waited_for(fitted, tmp_path):
    command = ["predict", str(fitted[1]), str(fitted[0]), f"--out={tmp_path / 'out.csv'}"]
    holding = threading.Event()

    def hold():
        with outputs.reserved([tmp_path / "out.csv"], [], overwrite=False):
            holding.set()
            time.sleep(0.2)

    threading.Thread(target=hold).start()
    assert holding.wait(60)
    assert main(command) == 0
