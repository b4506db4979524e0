"""Telling the outside world: a team's webhooks, and e-mail."""
