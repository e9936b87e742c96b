"""How good labels and predictions are."""
