"""The record of every write to a store, and the one transaction through which a write goes."""
