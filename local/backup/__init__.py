"""Backing up and restoring: the database, the files and the secret key, in one archive."""
