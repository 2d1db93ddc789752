"""`onelane land`: the built-in integrate stage."""
