"""The daemon's socket protocol: the transport, and the types that are sent over it."""
