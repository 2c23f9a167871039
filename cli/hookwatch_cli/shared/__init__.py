"""Options, output and confirmations that several commands use."""
