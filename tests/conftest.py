import os
from pathlib import Path

import pytest

# Tests run side by side, and threads that spin on a busy core slow them manyfold.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets (docs/benchmarks.md says where to get them)."""
    folder = os.environ.get("FEWASK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FEWASK_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads or writes the user's cache of encodings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWASK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
