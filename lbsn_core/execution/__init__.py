"""Executors for independent work items, and the processes of background jobs."""
