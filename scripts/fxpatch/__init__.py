"""Delivers the patches to git checkouts, installed environments and wheels."""
