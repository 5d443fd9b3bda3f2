"""Read, change and check the config."""
