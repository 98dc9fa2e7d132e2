"""How good is a scheme?"""
