"""The three steps of a message. Each returns once all of its writes are delivered."""
