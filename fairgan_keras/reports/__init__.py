"""Tables, pictures and progress, for people to read."""
