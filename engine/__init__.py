"""Everything Wakeful does, between the doors and the store."""
