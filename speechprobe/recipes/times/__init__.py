"""When is each word and phone of a corpus said?"""
