"""MASP's network: layers shared by all labels, then a small head a label (Min et al. 2022)."""
