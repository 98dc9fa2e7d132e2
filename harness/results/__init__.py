"""What gradings found: results, their ranking, rulings on them, and differences between schemes."""
