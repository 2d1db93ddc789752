"""Landing by pushing: stack the changes, verify prefixes, and push the longest that passes."""
