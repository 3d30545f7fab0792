"""Spatiotemporal segments and their features (Hartmann et al. 2012, section 5.2)."""
