"""The form that makes and edits an agent."""
