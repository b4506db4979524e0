"""Agents on other people's sites, and the visitors who talk to them."""
