"""Short English words that follow verbs."""

PARTICLES = (
    *("up", "out", "off", "down", "in", "on"),
    *("over", "back", "away", "around", "through", "along"),
)
PLACEBOS = ("the", "a", "his")  # they follow verbs often, and form no phrasal verb
