"""From scores to a batch of questions under a budget."""
