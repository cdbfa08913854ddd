"""`save` treats what is at its path as the command does."""

import os


def test_an_earlier_file_keeps_its_mode(qf, tmp_path):
    path = tmp_path / "private"
    path.touch(0o600)
    qf.Model(b"model").save(path)
    assert path.read_bytes() == b"model" and path.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_and_not_replaced(qf, tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        qf.Model(b"model").save(path)
        assert path.is_fifo() and reader.read() == b"model"
