import secrets
from contextlib import suppress

from stream_app.kafka import disk
from tests.support.cluster import eventually


def test_deleted_bytes_leave_an_idle_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "FILE_SECONDS", 1)
    copy, secret = disk.Disk(tmp_path), secrets.token_bytes(64)

    def in_files():
        copy.write({b"head": b""})
        copy._db.flush()
        with suppress(FileNotFoundError):
            return any(secret in file.read_bytes() for file in tmp_path.glob("*.sst"))
        return True

    copy.write({b"row": secret})
    assert in_files()
    copy._db.compact_range(None, None)
    # Or the writes alone would bring a compaction about, or wait for one for ever.
    for limit in ("stop_writes", "slowdown_writes", "file_num_compaction"):
        copy._db.set_options({f"level0_{limit}_trigger": "10000"})
    copy.write({b"row": None})
    eventually(lambda: not in_files(), "the old file to go", 20)
