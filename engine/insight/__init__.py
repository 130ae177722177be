"""What an operator asks: how are my agents, and why did that happen?"""
