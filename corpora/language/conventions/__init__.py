"""How languages differ in writing: capitals, numerals, and small words."""
