"""One function for each kind of mistake. It is given the evidence, and yields what it finds."""
