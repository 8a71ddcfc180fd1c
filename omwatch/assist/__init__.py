"""What omwatch tells the agent."""
