"""Holds the kinds of change, and the steps that they all go through: drafting, proof and replay."""
