"""Files in and out, one module a format."""

from fewask.formats.datasets import read_dataset, read_split
from fewask.formats.label_lists import read_labels

__all__ = ["read_dataset", "read_labels", "read_split"]
