"""Training the default model, and adapting it to a studio's labels."""
