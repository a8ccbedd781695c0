"""Chat-log reading, brokerless moderation and evaluation."""
