"""A project's checks on itself: the audit, the target, and doubts about answers. `quality` has their statistics."""
