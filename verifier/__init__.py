"""Is a scheme valid?"""
