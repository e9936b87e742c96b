import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file with exactly these characters, and give its path."""

    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write
