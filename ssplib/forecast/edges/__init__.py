"""What the additive regression is made of: effects of edges, profiles of the context, and its solver."""
