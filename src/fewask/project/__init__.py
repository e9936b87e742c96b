"""`Project`, the one loop behind every interface. `Notebook` is the half of it that needs no model."""

from fewask.project.project import Project

__all__ = ["Project"]
