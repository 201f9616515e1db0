"""The command line: one module a command. Each makes options of its flags, and renders a run."""
