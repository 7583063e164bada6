"""How words are said: their spoken forms, their phones, and the features of those."""
