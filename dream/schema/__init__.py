"""Plain types that several stages share."""
