"""Each module here holds a kind of change, or a family of them: its type, proof, edit, footprint and wording."""
