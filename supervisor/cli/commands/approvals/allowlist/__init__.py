"""Change which programs an agent may run without asking."""
