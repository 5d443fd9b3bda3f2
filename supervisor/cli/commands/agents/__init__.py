"""List, add and delete agents, and route chats to them."""

DEFAULT = "list"
