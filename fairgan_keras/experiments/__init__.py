"""One module per table or figure, and what runs them."""
