"""Tables, migrations, the writer and named queries. All SQL is here; one file a noun."""
