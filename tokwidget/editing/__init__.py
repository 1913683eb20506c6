"""Changes to a vocabulary. Each is a function from one `Spec` to a new one."""
