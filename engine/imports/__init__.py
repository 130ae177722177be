"""Reading a file into records: one module a format, and what they share."""
