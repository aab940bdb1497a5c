"""Graph files, one format a module."""
