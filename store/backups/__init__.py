"""The backup file, and rows on their way into it and out of it."""
