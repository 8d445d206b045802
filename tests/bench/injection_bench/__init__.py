"""AgentDojo's tasks and attacks, replayed through the gateway with no model."""
