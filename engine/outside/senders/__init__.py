"""One file for each kind of effect. The door asks them all the same few questions."""
