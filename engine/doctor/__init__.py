"""The checks of `wakeful doctor`. A running server makes them itself, so they meet its own settings and user."""
