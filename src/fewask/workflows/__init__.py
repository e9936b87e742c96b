"""Ways of working that are built on `Project`."""
