"""What the project commands do, as functions that join files and a `Project`."""
