"""Which events wake which subscribers. Pure functions: no store, no clock."""
