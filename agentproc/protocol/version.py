"""The release. Both ends of a handshake must agree on it, since an upgrade swaps the code on disk."""

VERSION = "0.2.0"
