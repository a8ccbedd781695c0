"""Matchwarden: moderation for multiplayer game chat."""
