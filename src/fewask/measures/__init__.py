"""How much a cell or an item is worth asking about. Higher always means ask sooner."""
