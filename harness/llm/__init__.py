"""Paid model calls: three wire formats, their prices, and the metering that every call passes through."""
