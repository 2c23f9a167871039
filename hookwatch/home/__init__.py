"""hookwatch's own folder: its paths, config, lock and daemon launch."""
