"""The answers to what was asked, in words. The first sentence of each can stand as a headline."""
