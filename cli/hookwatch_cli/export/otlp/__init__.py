"""Send finished turns as traces, over OTLP/HTTP."""
