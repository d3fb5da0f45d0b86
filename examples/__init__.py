"""Small files to try, which the chat page offers."""
