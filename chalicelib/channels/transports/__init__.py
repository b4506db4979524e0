"""Each transport knows one wire, and reaches the rest through `bridge`."""
