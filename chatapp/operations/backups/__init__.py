"""Backups. Whatever the database, one holds a data folder of the one-machine deployment: SQLite, files and keys."""
