"""Every ability, written once. One file a noun; `registry` finds them."""
