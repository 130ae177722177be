"""Packages: folders of declarations, dropped into the home or kept in step with a repository."""
