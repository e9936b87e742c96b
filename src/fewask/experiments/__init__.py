"""Experiments on labelled data. The truth lives only here, so no strategy can peek."""
