"""Holds the checks that need no model: verify, check-index, check-facts and due."""
