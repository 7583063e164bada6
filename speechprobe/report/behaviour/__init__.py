"""The part of any run's report that shows recognition, lenses and interventions."""
