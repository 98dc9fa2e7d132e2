"""How easily someone who lacks the key can make a text that a scheme flags."""
