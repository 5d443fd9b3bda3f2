"""Failures that a person can mend. They are shown as one line, never as a traceback."""


class UserError(Exception):
    exit_status = 1
