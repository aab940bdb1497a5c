"""What the members that pool all items share: ids, a mixed model, and vectors for users and items."""
