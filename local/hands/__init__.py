"""The worker that gives an agent hands, and its launcher on this machine."""
