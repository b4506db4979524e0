"""A channel binds an agent to a transport, and says what its visitors may reach."""
