"""The worker's benchmark. Each contender is a module that runs as a process of its own."""
