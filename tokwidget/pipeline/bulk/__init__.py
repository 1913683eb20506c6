"""Many documents at once, when only their ids are wanted."""
