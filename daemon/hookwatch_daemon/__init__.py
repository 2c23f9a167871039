"""The daemon: sources feed the model, the store keeps its rows, the API serves them."""
