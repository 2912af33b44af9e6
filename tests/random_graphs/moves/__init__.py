"""The ways to extend a draft. A move adds a node, or a pattern that a rewrite looks for, and returns the result."""
