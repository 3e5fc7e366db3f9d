"""How each treatment went among similar patients, adjusted for who was given it."""
