"""The project file: one SQLite database of items, labels, settings, the answer log and caches."""
