"""A mixed load on PostgreSQL, with replicas under a memory cap."""
