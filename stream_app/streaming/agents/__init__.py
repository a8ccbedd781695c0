"""The three steps of a message. No offset is committed before its writes are delivered."""
