"""The recorder: a thread that reads the sources, runs the model and fills batches to store."""
