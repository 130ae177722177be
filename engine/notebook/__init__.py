"""The notebook: pages of SQL, charts and text over what their viewer may read."""
