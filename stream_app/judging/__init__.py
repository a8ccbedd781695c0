"""The role that admits chat, keeps contexts and publishes verdicts."""
