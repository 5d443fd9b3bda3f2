"""Save the config, conversations and workspaces in one file, and bring them back."""
