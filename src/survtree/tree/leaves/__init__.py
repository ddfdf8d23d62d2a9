"""What a tree keeps in its nodes, for each kind of response."""
