"""A notebook's cells, inputs and results."""
