"""What tests share: a server to drive, a clock to set, and a stand-in for the outside."""
