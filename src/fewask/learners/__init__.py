"""Models that learn from partly known labels."""
