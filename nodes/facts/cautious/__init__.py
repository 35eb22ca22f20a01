"""The cautious way of learning, for small models: they label single lines, and word lists check each answer."""
