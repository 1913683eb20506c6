"""Files, folders, names and live objects to a `Spec` (`sources`), and back (`saving`)."""
