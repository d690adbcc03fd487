"""The kinds of change, a module each, and the steps that they all go through: drafting, proof and replay."""
