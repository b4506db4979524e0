"""Visitors who have written, and the merging of an anonymous one into a known one."""
