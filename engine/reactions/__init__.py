"""What a subscriber does. Every reaction is a function over saved steps."""
