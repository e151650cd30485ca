"""What each command of `fairgan-keras` does, from the user's files to the user's files."""
