"""Settings: declaring them, gathering those that the user gives, and recalling earlier ones.

A setting is declared once. Its flag, its help, its name in a study file and in Python, and whether
a run folder remembers it all come from that declaration.
"""
