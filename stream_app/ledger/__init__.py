"""The role that counts verdicts, and keeps players' cases."""
