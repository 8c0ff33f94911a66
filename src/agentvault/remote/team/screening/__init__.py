"""Which of the user's turns may leave, and the preview of them."""
