"""The regression models. Each raises UnusableError where the data cannot support it."""
