"""Onelane. Each package here is a link to the folder of that name at the repository's top."""
