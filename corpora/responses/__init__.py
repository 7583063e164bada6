"""Human responses to text: reading times, eye tracking and fMRI."""
