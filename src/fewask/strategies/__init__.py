"""The named ways of choosing questions."""
