"""Noticing that the agent is stuck, and choosing a memory to offer."""
