"""Records every write to a store, and holds the one transaction through which a write goes."""
