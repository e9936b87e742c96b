import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets (docs/benchmarks.md says where to get them)."""
    folder = os.environ.get("FEWASK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FEWASK_DATA to the folder of public data sets")
    return Path(folder)
