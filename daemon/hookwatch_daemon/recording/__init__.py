"""The thread that takes signals from the sources, through the model, to the store."""
