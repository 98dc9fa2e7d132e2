"""What gradings found: results, their ranking, rulings on them, and differences between schemes.

`entries`, `places` and `history` hold what an agent may see, and load no NumPy. `review` adds each reply's p-value,
which `leaderboard` compares on the host.
"""
