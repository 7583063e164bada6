"""The verb + particle study: does a model store a phrase such as *pick up* as a whole?"""
