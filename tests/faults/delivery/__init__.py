"""Chains taken through real workers and real git under faults, judged from origin and the API."""
