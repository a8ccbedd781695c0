"""The labelled lines that the encoder and the fast model both learn from."""
