"""The default model: words make a line, and a line is read with the lines before it."""
