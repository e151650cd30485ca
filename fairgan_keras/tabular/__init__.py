"""A user's table, in one direction: from a file to cells, values and the network's bytes."""
