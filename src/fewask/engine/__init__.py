"""The half of a project that learns: built on first use, kept in step with the answers, and fed by the block."""
