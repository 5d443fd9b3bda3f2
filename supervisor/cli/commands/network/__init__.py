"""See where agents connect, and open addresses to them."""

DEFAULT = "log"
