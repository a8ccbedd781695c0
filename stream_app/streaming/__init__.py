"""The worker: topics, tables and agents on Faust."""
