"""REST, web pages, rounds, budgets and leases."""
