"""Paid model calls: three API formats, their prices, and the metering that every call passes through."""
