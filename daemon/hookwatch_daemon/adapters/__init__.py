"""A package for each agent, which turns its hook payloads and files into signals."""
