"""What happened on a step, read from the RAM on either side of it."""
