"""Look at sandboxes and tool policy, and manage containers."""
